"""The shipped models on simulated runs that they have never seen."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from rigs import RATE_HZ, changed, joined, model, noisy, rotor, run
from scipy.signal import resample_poly

from edgerotor import Recording, diagnose
from edgerotor.detect.finding import Assessment, Detector, Finding
from edgerotor.diagnosis.recordings import examine, load_setup
from edgerotor.pipeline import Pipeline, Setup
from edgerotor.recording import Block
from edgerotor.verdicts import is_fault
from edgerotor_training.simulator import simulate_run


@pytest.mark.parametrize("rig", ["three-span", "two-disc"])
def test_new_runs_get_their_labels_through_both_runtimes(rig):
    runs = [(label, run(label, seed, rig)) for label in rotor(rig).labels for seed in range(8)]
    results = [(label, diagnose(recording, model(rig))) for label, recording in runs]
    # The probes of two-disc hardly see a crack beside a misalignment, and the model must say so.
    unsure = [result for label, result in results if "misalignment" in label]
    assert all("misalignment" in result.verdict and result.confidence < 0.75 for result in unsure)
    right = [result.verdict == label for label, result in results if "misalignment" not in label]
    assert np.mean(right) >= 0.9
    for _, recording in runs[::5]:
        tflite, onnx = (
            diagnose(recording, model(rig), runtime=name) for name in ("tflite", "onnx")
        )
        assert tflite.verdict == onnx.verdict
        assert tflite.probabilities == pytest.approx(onnx.probabilities, abs=0.1)


@pytest.mark.parametrize("snr_db", [-10, -20, -30])
def test_noise_does_not_make_a_healthy_rotor_a_fault(snr_db):
    recordings = (noisy(run(seed=seed), snr_db, seed) for seed in range(25))
    assert sum(is_fault(diagnose(each, model("three-span")).verdict) for each in recordings) <= 1


def test_more_signal_is_surer():
    def sureness(seconds):
        recordings = (
            noisy(run("crack-100mm", seed, seconds=seconds), -14, seed) for seed in range(8)
        )
        return np.mean(
            [
                diagnose(each, model("three-span")).probabilities["crack-100mm"]
                for each in recordings
            ]
        )

    assert sureness(10) > sureness(2) + 0.05


@pytest.mark.parametrize("rpm", [1000, 1260, 4000])
@pytest.mark.parametrize("told", [False, True])
def test_an_untrained_speed_is_unknown_and_named(rpm, told):
    result = diagnose(run("crack-220mm", rpm=rpm), model("three-span"), rpm=rpm if told else None)
    assert result.verdict == "unknown"
    assert result.rpm == pytest.approx(rpm, rel=0.01)
    assert f"{result.rpm:.0f} rpm" in result.reasons[0]


def test_a_wrong_speed_is_not_taken_on_trust():
    result = diagnose(run(rpm=1260), model("three-span"), rpm=2000)
    assert result.verdict == "unknown"
    assert "disagrees" in result.reasons[0]


def whirling(x):
    return x + np.outer([1, 0.7, 0.4], np.sin(2 * np.pi * 15.1 * np.arange(x.shape[1]) / RATE_HZ))


STRANGERS = {
    "noise": lambda x: np.random.default_rng(0).normal(size=x.shape),
    "fifty times the size": lambda x: 50 * x,
    "loose": lambda x: (lambda y: y + 0.6 * np.abs(y))(x - x.mean(axis=1, keepdims=True)),
    "whirling": whirling,
}


@pytest.mark.parametrize("rpm", [None, 2059])
@pytest.mark.parametrize("stranger", STRANGERS)
def test_what_the_model_has_not_seen_is_unknown(stranger, rpm):
    result = diagnose(changed(run(), STRANGERS[stranger]), model("three-span"), rpm=rpm)
    assert (result.verdict, result.confidence) == ("unknown", None)
    assert result.reasons


@pytest.mark.parametrize("hz", [120, 250, 2100])
def test_a_strong_line_that_no_label_explains_is_unknown_and_named(hz):
    line = 2 * np.sin(2 * np.pi * hz * np.arange(2 * RATE_HZ) / RATE_HZ)
    recording = changed(run(), lambda x: x + np.outer([0, 1, 0], line))
    result = diagnose(recording, model("three-span"), rpm=2059)
    assert result.verdict == "unknown"
    assert "on probe-360mm is" in result.reasons[0]


@pytest.mark.parametrize(("rig", "runout_um"), [("three-span", 0.15), ("two-disc", 0.3)])
def test_more_runout_than_was_trained_with_is_no_fault(rig, runout_um):
    drawn = rotor(rig)
    built = replace(drawn, variation=replace(drawn.variation, runout_um=runout_um))
    runs = (simulate_run(built, "healthy", seed).recording for seed in range(100, 140))
    results = [diagnose(each, model(rig)) for each in runs]
    assert sum(is_fault(each.verdict) for each in results) <= 1
    assert any("more runout" in each.reasons[0] for each in results)


def test_a_quieter_sensor_is_no_reason_for_doubt():
    rig = rotor("three-span")
    quiet = replace(rig, variation=replace(rig.variation, noise_um=0, runout_um=0, speed_wander=0))
    runs = [simulate_run(quiet, label, seed) for label in rig.labels for seed in range(4)]
    verdicts = [diagnose(each.recording, model("three-span")).verdict for each in runs]
    assert verdicts == [each.label for each in runs]


@pytest.mark.parametrize("snr_db", [10, 0, -10])
def test_white_noise_is_not_out_of_distribution(snr_db):
    for seed, label in enumerate(rotor("three-span").labels * 3):
        result = diagnose(noisy(run(label, seed), snr_db, seed), model("three-span"))
        assert all("too weak" in doubt.reason for doubt in result.doubts)


MISTAKES = {
    "ch1 and ch2 are swapped": np.eye(3)[[1, 0, 2]],
    "ch1 and ch3 are swapped": np.eye(3)[[2, 1, 0]],
    "ch2 and ch3 are swapped": np.eye(3)[[0, 2, 1]],
    **{f"ch{n + 1} has its polarity reversed": np.diag(1 - 2 * np.eye(3)[n]) for n in range(3)},
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_in_the_cables_gives_no_wrong_place(mistake):
    named = 0
    for seed, label in enumerate(rotor("three-span").labels[1:] * 2):
        unnamed = Recording(MISTAKES[mistake] @ run(label, seed).samples, RATE_HZ)
        result = diagnose(unnamed, model("three-span"))
        assert result.verdict in (label, "unknown")
        named += mistake in result.reasons[0]
    assert named >= 5


def test_healthy_comes_with_the_stretches_that_cannot_be_seen():
    rig = rotor("three-span")
    hidden = replace(rig.faults[0], crack=replace(rig.faults[0].crack, at_mm=800))
    recording = simulate_run(replace(rig, faults=(hidden,)), hidden.label, 7).recording
    result = diagnose(recording, model("three-span"))
    stretches_mm = model("three-span").manifest.blind_mm
    assert result.verdict == "healthy"
    assert any("cannot see a crack" in note and "to 960 mm" in note for note in result.notes)
    blind = [any(a <= mm <= b for a, b in stretches_mm) for mm in (800, 100, 220, 420, 540)]
    assert blind == [True, False, False, False, False]
    assert not diagnose(run("crack-220mm"), model("three-span")).notes


def beside(label, detector, condition, severity="warning", range_mm=None):
    """The diagnosis of a run, after another detector has found something in every segment."""
    found = Finding(
        condition=condition,
        severity=severity,
        detector=detector,
        evidence=("",),
        at_range_mm=range_mm,
    )

    class Other(Detector):
        name = "other"

        def assess(self, measurement):
            return Assessment([found], judged=True)

    class WithOther(Setup):
        def detectors(self, lap):
            return [Other(), *super().detectors(lap)]

    result = examine(run(label), WithOther(*load_setup(model("three-span")))).result
    return result, [each for each in result.findings if each.detector == "network"]


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (("rules", "bearing-outer-race"), "the rules detector finds bearing-outer-race"),
        (("locator", "misalignment"), "the locator detector finds misalignment"),
        (("locator", "crack", "warning", (500, 560)), "puts it between 500 and 560 mm"),
    ],
)
def test_a_contradicted_fault_loses_its_name_and_none_of_its_severity(other, words):
    result, (finding,) = beside("crack-220mm", *other)
    assert (result.status, result.verdict, result.confidence) == ("fault", "unknown", None)
    assert (finding.condition, finding.severity) == ("unexplained", "fault")
    assert words in finding.evidence[0]
    assert "the model says crack-220mm" in result.reasons[0]


@pytest.mark.parametrize(
    "other",
    [
        ("rules", "bearing", "note"),
        ("rules", "misalignment"),
        ("baseline", "changed"),
        ("locator", "crack", "fault", (200, 260)),
        ("locator", "crack", "fault", (170, 190)),
    ],
)
def test_what_does_not_contradict_a_label_leaves_it(other):
    result, (finding,) = beside("crack-220mm", *other)
    assert result.verdict == finding.condition == "crack-220mm"


def test_healthy_does_not_stand_against_a_named_fault():
    result, findings = beside("healthy", "rules", "looseness")
    assert (result.status, result.verdict, findings) == ("warning", "unknown", [])


@pytest.mark.parametrize(("up", "down"), [(32, 25), (12, 5), (1, 4)])
def test_another_sample_rate_gives_the_same_verdict(up, down):
    original = run("crack-220mm")
    samples = resample_poly(original.samples.astype(float), up, down, axis=1, padtype="mean")
    result = diagnose(Recording(samples, RATE_HZ * up / down), model("three-span"))
    assert result.verdict == "crack-220mm"
    assert result.channels[0].harmonics[1].amplitude == pytest.approx(0.179, rel=0.03)


def test_units_and_channel_order_do_not_matter():
    original = run("crack-220mm")
    mils = Recording(original.samples[::-1] / 25.4, RATE_HZ, original.channels[::-1], ["mil"] * 3)
    expected = diagnose(original, model("three-span")).probabilities
    assert diagnose(mils, model("three-span")).probabilities == pytest.approx(expected, abs=0.01)


def test_a_tachometer_gives_the_speed():
    tached = simulate_run(replace(rotor("three-span"), tachometer=True), "crack-220mm", 7)
    result = diagnose(tached.recording, model("three-span"))
    assert (result.verdict, result.speed_source) == ("crack-220mm", "tachometer")
    assert result.rpm == pytest.approx(tached.rpm, rel=0.005)


def test_a_late_crack_is_not_buried_under_healthy_signal():
    result = diagnose(joined(run(seconds=40), run("crack-220mm", seconds=6)), model("three-span"))
    assert result.verdict == "crack-220mm"
    assert "from 40 s to 46 s" in result.reasons[0]


def test_a_fault_names_its_evidence():
    assert "2X on probe-40mm" in diagnose(run("crack-220mm"), model("three-span")).reasons[1]


@settings(max_examples=8)
@given(cuts=st.lists(st.integers(0, 5 * RATE_HZ), max_size=6))
def test_findings_do_not_depend_on_the_blocks(cuts):
    recording = run("crack-100mm", seconds=5)

    def findings(edges):
        pipeline = Pipeline(recording.header, load_setup(model("three-span")))
        blocks = (Block(recording.samples[:, start:end]) for start, end in pairwise(edges))
        found = [each for block in blocks for each in pipeline.push(block)] + [*pipeline.flush()]
        return [
            (each.start_s, each.seconds, each.assessments["network"].findings) for _, each in found
        ]

    assert findings([0, *sorted(cuts), None]) == findings([0, None])


def test_no_segment_spans_a_gap():
    whole = run(seconds=5)
    timeline = diagnose(
        whole.with_samples(whole.samples, gaps=[50_000]), model("three-span")
    ).timeline
    assert [(each.start_s, each.seconds) for each in timeline] == [
        (0, 2),
        (2, 0.5),
        (2.5, 2),
        (4.5, 0.5),
    ]
