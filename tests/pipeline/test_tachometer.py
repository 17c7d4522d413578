"""A tachometer as the field has it: slow, bouncing, miscounting, or not yet turning."""

import numpy as np
import pytest
from machines import RATE_HZ, keyphasor, turns_of, vector_of, waves, xy

from edgerotor import Machine, Recording, diagnose, track
from edgerotor.machine.description import Channel
from edgerotor.measure.segments import Measurer
from edgerotor.recording import Block


def measurements(recording, **options):
    return [*Measurer(recording.header, **options).measure(recording.stream())]


def phases_deg(recording, **options):
    found = [each.analysis for each in measurements(recording, **options) if each.analysis]
    assert all(each.shaft.rotation.source == "tachometer" for each in found)
    return np.angle([each.harmonics[0, 0] for each in found], deg=True)


def bouncing(turns):
    pulses = 5.0 * (turns % 1 < 0.2)
    for edge in np.flatnonzero(np.diff(pulses))[:-1]:
        pulses[edge + 2] = pulses[edge]
    return pulses


def with_strays(turns):
    pulses = keyphasor(turns)
    pulses[np.random.default_rng(0).integers(len(turns), size=len(turns) // 2000)] = 5
    return pulses


def missing(every):
    return lambda turns: keyphasor(turns) * (np.floor(turns + 0.5) % every > 0)


def twice(turns):
    return keyphasor(turns, 0.2, per_turn=2)


@pytest.mark.parametrize("rpm", [30, 80, 100, 120, 250])
@pytest.mark.parametrize("live", [False, True])
def test_a_slow_keyphasor_is_measured(rpm, live):
    recording = xy(rpm=rpm, seconds=34, rate_hz=1000)
    found = measurements(recording)
    if live:
        measurer = Measurer(recording.header)
        blocks = np.array_split(recording.samples, 170, axis=1)
        found = [each for block in blocks for each in measurer.push(Block(block))]
    for each in found[:2]:
        assert (each.problems, each.rpm) == ((), pytest.approx(rpm, rel=1e-3))
        assert each.analysis.harmonics[0, :2] == pytest.approx([15, 2j], abs=0.1)


@pytest.mark.parametrize("duty", [0.02, 0.49, 0.5, 0.51, 0.6])
def test_the_edge_does_not_depend_on_the_duty(duty):
    recording = xy(seconds=10, pulses=lambda turns: keyphasor(turns, duty), rate_hz=20_000)
    assert phases_deg(recording) == pytest.approx(0, abs=0.2)


def test_a_notch_is_timed_by_its_leading_edge():
    assert phases_deg(xy(pulses=lambda turns: -8 - keyphasor(turns))) == pytest.approx(0, abs=0.2)


def test_several_pulses_a_turn_keep_one_zero_for_the_stream():
    machine = Machine(channels=(Channel(number=3, kind="tachometer", pulses_per_turn=4),))
    recording = xy(seconds=20, pulses=lambda turns: keyphasor(turns, 0.3, 4))
    assert np.ptp(np.unwrap(phases_deg(recording, machine=machine), period=360)) < 1
    assert not measurements(recording, machine=machine)[0].analysis.shaft.absolute


@pytest.mark.parametrize("pulses", [bouncing, with_strays, missing(20), missing(4)])
def test_the_phase_is_kept_through_bad_pulses(pulses):
    recording = xy(seconds=10, pulses=pulses)
    assert phases_deg(recording) == pytest.approx(0, abs=1)
    assert all(each.analysis.shaft.absolute for each in measurements(recording))
    assert diagnose(recording).rpm == pytest.approx(2980, rel=1e-4)


@pytest.mark.parametrize(("pulses", "seen_rpm"), [(twice, "5,960"), (missing(2), "1,490")])
def test_a_miscount_is_mended_by_the_speed_given_or_else_named(pulses, seen_rpm):
    recording = xy(seconds=6, pulses=pulses)
    told, untold = diagnose(recording, rpm=3000), diagnose(recording)
    assert told.rpm == pytest.approx(2980, rel=1e-3)
    assert told.channels[0].harmonics[0].amplitude == pytest.approx(15, rel=0.01)
    assert any(f"gives {seen_rpm} rpm" in note and "suggest 2,980" in note for note in untold.notes)


def test_a_second_mark_elsewhere_leaves_the_speed_and_takes_the_absolute_phase():
    recording = xy(pulses=lambda turns: keyphasor(turns) + keyphasor(turns + 0.3))
    for each in measurements(recording):
        assert (each.rpm, each.analysis.shaft.absolute) == (pytest.approx(2980, rel=1e-4), False)


def test_a_tachometer_that_disagrees_with_the_speed_given_is_named():
    result = diagnose(xy(), rpm=2400)
    assert result.rpm == pytest.approx(2980, rel=1e-4)
    assert any("disagrees with the 2,400 rpm" in note for note in result.notes)


@pytest.mark.parametrize(
    "dead", [np.zeros_like, lambda t: 0.01 * np.sin(np.arange(len(t)) * 100 * np.pi / RATE_HZ)]
)
def test_a_dead_or_humming_tachometer_leaves_the_speed_to_the_signal(dead):
    result = diagnose(xy(rpm=1480, pulses=dead))
    assert (result.rpm, result.speed_source) == (pytest.approx(1480, rel=1e-3), "signal")


def test_an_unnamed_tachometer_is_recognised_once_it_turns():
    running = xy(seconds=6).samples
    still = np.random.default_rng(0).normal([[1000], [1000], [0]], 0.01, running.shape)
    measurer = Measurer(Recording(running, RATE_HZ).header)
    found = [each for block in (still, running) for each in measurer.push(Block(block))]
    assert [each.wiring.tachometer_row for each in found] == [None] * 3 + [2] * 3


@pytest.mark.parametrize("pulses", [keyphasor, lambda turns: 5.0 * (turns % 1 < 0.1)])
def test_phase_at_a_low_sample_rate(pulses):
    result = diagnose(xy(rate_hz=2560, pulses=pulses))
    assert np.angle(vector_of(result.channels[0].harmonics[0]), deg=True) == pytest.approx(
        0, abs=0.5
    )


def test_a_column_of_speeds_guides_the_tracking_and_is_no_time(tmp_path):
    time = np.arange(20 * 2000) / 2000
    signal = waves(turns_of(lambda t: 600 + 90 * t, 20, 2000), {1: 0.2, 7: 3})
    table = np.column_stack(
        [600 + 90 * time, signal + np.random.default_rng(0).normal(0, 0.1, len(time))]
    )
    np.savetxt(tmp_path / "x.csv", table, "%.4f", ",", header="rpm,x", comments="")
    points = [*track(tmp_path / "x.csv", rate_hz=2000)]
    assert [p.rpm for p in points] == pytest.approx([600 + 90 * p.time_s for p in points], rel=0.01)
    assert points[-1].time_s > 19
