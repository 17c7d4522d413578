"""What can be said with no model: speed, levels and hints."""

import msgspec
import numpy as np
import pytest
from machines import housing, xy
from rigs import RATE_HZ

import edgerotor
from edgerotor import Recording, diagnose
from edgerotor.diagnosis.summary import summary
from edgerotor.machine.description import Machine

TIME = np.arange(2 * RATE_HZ) / RATE_HZ
NOISE = np.random.default_rng(0).normal(size=len(TIME))


def machine_at(hz, peaks, unit="mm/s", extra=0):
    waves = sum(peak * np.cos(2 * np.pi * order * hz * TIME) for order, peak in enumerate(peaks, 1))
    return Recording(waves + extra + 1e-3 * max(peaks) * NOISE, RATE_HZ, units=[unit])


def test_levels_with_no_model():
    result = diagnose(machine_at(24.7, [4, 1, 0.5]))
    (channel,) = result.channels
    assert (result.verdict, result.baseline, result.iso_zone) == (None, None, None)
    assert result.rpm == pytest.approx(1482, abs=0.5)
    assert [each.amplitude for each in channel.harmonics] == pytest.approx([4, 1, 0.5], rel=0.01)
    assert [channel.rms, channel.velocity_rms_mm_s] == pytest.approx(
        [np.sqrt(17.25 / 2)] * 2, rel=0.01
    )


def test_a_slow_machine_is_measured_from_2_hz():
    velocity = diagnose(machine_at(8, [2 * np.sqrt(2)])).channels[0].velocity_rms_mm_s
    assert velocity == pytest.approx(2, rel=0.02)


@pytest.mark.parametrize(("unit", "power_kw"), [("um", 75), ("mm/s", 10)])
def test_iso_zones_are_withheld_where_they_do_not_apply(unit, power_kw):
    machine = Machine(power_kw=power_kw, mounting="rigid")
    assert diagnose(machine_at(24.7, [9], unit), machine=machine).iso_zone is None


def test_hints_are_the_words_of_the_findings_and_lines_are_listed():
    result = diagnose(machine_at(24.7, [14, 0.3]))
    assert result.hints == ["unbalance, or a bowed shaft"]
    assert [(line.harmonic, line.source) for line in result.lines] == [(1, "shaft"), (2, "shaft")]
    assert diagnose(machine_at(24.7, [1, 0.3])).hints == []


def test_people_read_lags_peak_to_peak_and_gaps_and_json_keeps_its_meanings():
    text = 'rotation = "clockwise"\n' + "".join(
        f'[[channels]]\nname = "{name}"\nangle_deg = {angle}\nsensitivity = "8 mV/um"\n'
        for name, angle in (("X", 45), ("Y", 135))
    )
    probes = xy({1: 15 * np.exp(-0.5j)})
    volts = Recording(
        probes.samples * [[0.008], [0.008], [1]] - [[18], [18], [0]], 5120, probes.channels
    )
    result = diagnose(volts, machine=msgspec.toml.decode(text, type=Machine))
    once, [orbit] = result.channels[0].harmonics[0], result.orbits
    assert (once.amplitude, once.phase_deg) == pytest.approx((15, -28.6), abs=0.1)
    assert (orbit.major, orbit.minor) == pytest.approx((15, 13.5), abs=0.1)
    told = summary(result)
    assert all(
        words in told for words in ("um p-p", "30 at 29", "-10.00 V on X", "precesses backward")
    )


def test_an_accelerometers_vectors_are_given_as_velocity_too():
    recording = housing(2, unit="g")
    *_, acceleration, velocity = summary(diagnose(recording)).splitlines()
    assert ("m/s2 peak" in acceleration, velocity.split()[:6]) == (
        True,
        ["mm/s", "RMS", "2", "2", "at", "90"],
    )


def test_with_no_vectors_the_unit_is_that_of_the_overall_level():
    noise = np.random.default_rng(0).normal(0, 0.5, 40_000)
    row = summary(diagnose(Recording(noise, 20_000))).splitlines()[-1].split()
    assert (row[1:3], float(row[3])) == (["?", "RMS"], pytest.approx(0.5, rel=0.02))


def test_a_stronger_line_is_not_taken_for_the_measured_rotor(measured):
    recording = edgerotor.read(measured / "formats" / "real-misalignment.csv")
    assert diagnose(recording).rpm in (None, pytest.approx(1302, rel=0.03))
