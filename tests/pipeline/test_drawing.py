"""`diagnose` with a baseline and a drawing, from waveforms."""

import numpy as np
import pytest
from msgspec.structs import replace

from edgerotor import EdgerotorError, Recording, diagnose, learn_baseline
from edgerotor.detect.locator import probes
from edgerotor.rotor.loading import rotor_file
from edgerotor_training.simulator import load_rotor, simulate_run, simulate_sweep

PUMP = replace(load_rotor("feed-pump"), sample_rate_hz=2000)
CRACK = PUMP.fault("crack").crack
SEED = 3


def steady(label, seconds=4, later=True):
    return simulate_run(PUMP, label, SEED, seconds=seconds, later=later).recording


def coasting(label, later=True):
    return simulate_sweep(PUMP, label, SEED, seconds=40, later=later).recording


def picked(recording, rows, names=True, samples=None):
    samples = recording.samples[rows] if samples is None else samples
    channels = [recording.channels[row] for row in rows] if names else None
    return Recording(samples, 2000, channels, [recording.units[row] for row in rows])


def joined(*recordings):
    samples = np.hstack([each.samples for each in recordings])
    return picked(recordings[0], range(9), samples=samples)


@pytest.fixture(scope="module")
def at_speed():
    return learn_baseline(steady("healthy", later=False))


@pytest.fixture(scope="module")
def with_run():
    return learn_baseline([steady("healthy", later=False), coasting("healthy", later=False)])


def assert_located(finding, within_mm):
    assert (finding.condition, finding.detector) == ("crack", "locator")
    assert finding.at_mm == pytest.approx(CRACK.at_mm, abs=within_mm)
    assert finding.at_range_mm[0] <= finding.at_mm <= finding.at_range_mm[1]
    assert finding.depth_ratio == pytest.approx(CRACK.depth_ratio, abs=0.1)
    assert finding.depth_range[0] <= finding.depth_ratio <= finding.depth_range[1]


def test_a_crack_is_placed_at_one_speed(at_speed):
    result = diagnose(steady("crack"), baseline=at_speed, rotor="feed-pump")
    assert result.status == "fault"
    assert_located(result.findings[0], 160)
    assert "mm from the motor's free end" in result.findings[0].summary
    assert sum(result.as_dict()["explanation"]["crack_probabilities"]) > 0.9


def test_the_drawing_says_which_probes_are_a_pair(at_speed):
    recording = steady("crack")
    assert not diagnose(recording, baseline=at_speed).orbits
    orbits = diagnose(recording, baseline=at_speed, rotor="feed-pump").orbits
    probes = recording.channels[:-1]
    assert [orbit.channels for orbit in orbits] == [*zip(probes[::2], probes[1::2], strict=True)]


def test_a_coast_down_places_it_more_closely(with_run):
    result = diagnose(coasting("crack"), baseline=with_run, rotor="feed-pump")
    assert_located(crack := result.findings[0], 48)
    assert crack.at_range_mm[1] - crack.at_range_mm[0] < 100
    assert [each.condition for each in result.findings].count("crack") == 1


@pytest.mark.parametrize("record", [steady, coasting])
def test_a_healthy_machine_is_fine_and_told_where_a_crack_could_hide(with_run, record):
    result = diagnose(record("healthy"), baseline=with_run, rotor="feed-pump")
    assert (result.status, result.findings) == ("fine", [])
    assert any("could hide" in note for note in result.notes)


def test_a_misalignment_is_no_crack_once_there_is_a_drawing(with_run):
    recording = coasting("misalignment")
    guessed = diagnose(recording, baseline=with_run)
    weighed = diagnose(recording, baseline=with_run, rotor="feed-pump")
    assert "crack" in [each.condition for each in guessed.findings]
    assert [each.condition for each in weighed.findings] == ["misalignment", "changed"]
    assert weighed.status == guessed.status == "warning"


def test_a_crack_that_comes_late_is_not_averaged_away(at_speed):
    recording = joined(steady("healthy", 20), steady("crack", 6))
    crack = diagnose(recording, baseline=at_speed, rotor="feed-pump").findings[0]
    assert_located(crack, 160)
    assert crack.spans_s[0][0] >= 19


@pytest.mark.parametrize("label", ["healthy", "crack"])
def test_steady_running_is_explained_once(at_speed, monkeypatch, label):
    calls, explain = [], probes.Locator.explain
    monkeypatch.setattr(probes.Locator, "explain", lambda *args: calls.append(1) or explain(*args))
    diagnose(steady(label, 60), baseline=at_speed, rotor="feed-pump")
    assert 1 <= len(calls) <= 2


@pytest.mark.parametrize(
    ("rows", "names"),
    [([8, 7, 6, 5, 4, 3, 2, 1, 0], True), ([4, 5, 6, 7, 8], True), (range(9), False)],
    ids=["by name", "some of them", "by order"],
)
def test_probes_match_channels(rows, names):
    baseline = learn_baseline(picked(steady("healthy", later=False), rows, names))
    now = picked(steady("crack"), rows, names)
    assert_located(diagnose(now, baseline=baseline, rotor="feed-pump").findings[0], 200)


def test_a_dead_probe_is_done_without(at_speed):
    recording = steady("crack")
    recording.samples[1] = 0
    assert_located(diagnose(recording, baseline=at_speed, rotor="feed-pump").findings[0], 160)


def test_probes_that_were_swapped_since_are_told_and_are_no_crack(at_speed):
    recording = steady("healthy")
    swapped = picked(recording, range(9), samples=recording.samples[[0, 1, 2, 3, 5, 4, 6, 7, 8]])
    result = diagnose(swapped, baseline=at_speed, rotor="feed-pump")
    assert any("pump-inboard-x and pump-inboard-y seem swapped" in note for note in result.notes)
    assert "crack" not in [each.condition for each in result.findings]


def test_without_a_keyphasor_it_says_what_that_costs():
    baseline = learn_baseline(picked(steady("healthy", later=False), range(8)))
    result = diagnose(picked(steady("crack"), range(8)), baseline=baseline, rotor="feed-pump")
    assert any("Without a keyphasor" in note for note in result.notes)
    assert (result.findings[0].condition, result.status) == ("crack", "warning")


def test_a_drawing_of_another_machine_is_never_fine(at_speed):
    result = diagnose(steady("healthy"), baseline=at_speed, rotor=rotor_file("two-disc"))
    assert result.status == "cannot-tell"
    assert "do not fit the drawing" in result.reasons[0]


def test_a_drawing_needs_a_baseline():
    with pytest.raises(EdgerotorError, match="expected a baseline"):
        diagnose(steady("healthy"), rotor="feed-pump")
