"""Overall levels against the user's limits, the standards' and the general guides."""

import msgspec
import numpy as np
import pytest
from machines import PUMP, RATE_HZ, conditions, housing, knocked, noise, xy
from rigs import joined

from edgerotor import EdgerotorError, Machine, Recording, diagnose
from edgerotor.diagnosis.summary import summary


def machine_of(text):
    return msgspec.toml.decode(text, type=Machine)


@pytest.mark.parametrize(
    ("power_kw", "mounting", "zones"),
    [
        (75, "rigid", "ACDDD"),
        (75, "flexible", "ABCDD"),
        (500, "rigid", "ABCDD"),
        (500, "flexible", "AABCD"),
    ],
)
def test_iso_zones_from_acceleration(power_kw, mounting, zones):
    machine = Machine(power_kw=power_kw, mounting=mounting)
    results = [
        diagnose(housing(mm_s, unit="g"), machine=machine) for mm_s in (1.3, 3, 4.7, 7.3, 11.3)
    ]
    assert "".join(result.iso_zone for result in results) == zones
    statuses = {"A": "fine", "B": "fine", "C": "warning", "D": "fault"}
    assert [result.status for result in results] == [statuses[zone] for zone in zones]
    assert all("ISO 20816-3" in result.limits[0] for result in results)


def test_zone_d_is_not_hidden_by_a_tap_in_the_quiet_part():
    quiet = knocked(housing(1, seconds=10, unit="g"), 5, 5)
    result = diagnose(joined(housing(8, seconds=50, unit="g"), quiet), machine=PUMP)
    assert (result.status, result.iso_zone) == ("fault", "D")
    assert result.findings[0].spans_s == ((0, 50),)
    assert result.channels[0].velocity_rms_mm_s == pytest.approx(8, rel=0.02)


@pytest.mark.parametrize(("seconds", "at_s"), [(60, 31), (60, 29.99), (4, 2.01), (2, 1.1)])
def test_one_bump_is_only_a_note(seconds, at_s):
    result = diagnose(knocked(housing(1, seconds=seconds, unit="g"), at_s, 2), machine=PUMP)
    assert (result.status, result.iso_zone) == ("fine", "A")
    assert [(each.severity, each.summary) for each in result.findings] == [("note", "a knock")]
    assert result.channels[0].velocity_rms_mm_s == pytest.approx(1, rel=0.03)


def test_knocks_that_go_on_are_a_warning():
    recording = housing(1, seconds=30, unit="g")
    for at_s in np.arange(1, 30, 2.6):
        recording = knocked(recording, at_s, 2)
    result = diagnose(recording, machine=PUMP)
    assert (result.status, result.findings[0].summary) == ("warning", "repeated knocks")


def test_one_loud_segment_in_a_minute_is_only_a_note():
    parts = housing(1, seconds=30), housing(9, seconds=2), housing(1, seconds=28)
    result = diagnose(joined(*parts), machine=PUMP)
    assert (result.status, result.iso_zone) == ("fine", "A")
    assert {(each.severity, each.spans_s) for each in result.findings} == {("note", ((30, 32),))}


@pytest.mark.parametrize(
    ("recording", "machine", "limit"),
    [
        (xy({1: 150}), None, "ISO 7919-3"),
        (housing(51), Machine(power_kw=0.75, mounting="rigid"), "machines up to 15 kW"),
        (housing(51), None, "general guide for any machine"),
        (housing(51, rate_hz=800), PUMP, "does not reach 1,000 Hz"),
    ],
)
def test_a_high_level_names_its_limit_and_is_no_baseline(recording, machine, limit):
    result = diagnose(recording, machine=machine)
    assert (result.status, conditions(result)[-1], result.iso_zone) == ("fault", "high-level", None)
    assert limit in result.findings[-1].evidence[0]
    assert "baseline" not in summary(result)


def test_a_guide_does_not_vouch_for_a_machine_that_it_knows_nothing_of():
    assert {diagnose(each).status for each in (xy(), housing(1))} == {"cannot-tell"}
    assert diagnose(xy(), machine=PUMP).status == "fine"
    assert "a unit or a sensitivity" in diagnose(Recording(housing(99).samples, RATE_HZ)).limits[0]


def test_iso_zones_start_at_120_rpm():
    result = diagnose(housing(10, rpm=60, seconds=32), machine=PUMP, rpm=60)
    assert (result.iso_zone, conditions(result)) == (None, ["unbalance", "high-level"])
    assert "120 to 30,000 rpm" in result.limits[0]
    assert result.channels[0].velocity_rms_mm_s == pytest.approx(10, rel=0.02)


@pytest.mark.parametrize(("rpm", "mm_s"), [(480, 5**0.5), (595, 5**0.5), (610, 2), (650, 2)])
def test_the_band_starts_at_2_hz_only_up_to_600_rpm(rpm, mm_s):
    recording = housing(2, rpm=rpm, lines={4 * 60 / rpm: 2**0.5})
    assert diagnose(recording, rpm=rpm).channels[0].velocity_rms_mm_s == pytest.approx(mm_s, 0.02)


@pytest.mark.parametrize("rpm", [None, 1480])
def test_sensor_noise_alone_is_not_fine(rpm):
    recording = Recording(noise(10 * RATE_HZ, 0.002, 0), RATE_HZ, units=["g"])
    result = diagnose(recording, machine=PUMP, rpm=rpm)
    assert (result.status, result.iso_zone) == ("cannot-tell", None)
    assert "baseline)" not in result.advice


def test_own_limits_outrank_the_standard_and_a_channels_outrank_the_machines():
    text = (
        'power_kw = 75\nmounting = "rigid"\nlimits.velocity_rms_mm_s = {warning = 9, fault = 12}\n'
    )
    result = diagnose(housing(8), machine=machine_of(text))
    assert (result.status, result.iso_zone) == ("fine", "D")
    assert "own limits" in result.limits[0]
    text += "[[channels]]\nlimits.velocity_rms_mm_s = {warning = 0.5, fault = 2}"
    assert diagnose(housing(1), machine=machine_of(text)).status == "warning"


def test_own_limits_on_displacement_and_acceleration():
    machine = machine_of(
        "[limits]\ndisplacement_pp_um = {warning = 20, fault = 28}\n"
        "acceleration_rms_m_s2 = {warning = 0.1, fault = 1}"
    )
    assert diagnose(xy(), machine=machine).status == "fault"
    assert diagnose(housing(1, unit="g"), machine=machine).status == "warning"


def test_limits_in_the_wrong_order_are_named(tmp_path):
    (tmp_path / "m.toml").write_text("[limits]\nvelocity_rms_mm_s = {warning = 7, fault = 4}")
    with pytest.raises(EdgerotorError, match=r"at most 4, found 7.*velocity_rms_mm_s"):
        diagnose(housing(1), machine=tmp_path / "m.toml")
