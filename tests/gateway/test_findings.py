"""The gateway says what `diagnose` says, and its alarms end for a stated cause."""

import threading
from contextlib import closing

import numpy as np
import pytest
from gateway.support import CRACK, CRACKED, DEAD, HEADER, HEALTHY, Bench, machine, stored
from hypothesis import given, settings
from hypothesis import strategies as st
from machines import housing, run_of
from msgspec.structs import replace

from edgerotor import Recording, diagnose, examples, learn_baseline
from edgerotor.cli import main
from edgerotor_gateway.config import Config, StoreConfig
from edgerotor_gateway.service import Service
from edgerotor_gateway.web import metrics
from edgerotor_training.simulator import load_rotor, simulate_run, simulate_sweep

LOUD = 60 * (HEALTHY - HEALTHY.mean(axis=1, keepdims=True))
DEFAULTS = {"raise_after": 4, "clear_after": 30}
CONFIG = """
store = { folder = "." }
[[machine]]
name = "rotor"
model = "three-span"
source = { type = "tcp", host = "127.0.0.1", port = 1 }
"""


def events(bench):
    return [event for event in stored(bench.recorder) if event["kind"] == "alarm"]


@settings(max_examples=15)
@given(story=st.lists(st.sampled_from(range(4)), min_size=1, max_size=14))
def test_the_gateway_and_diagnose_give_the_same_findings(tmp_path_factory, story):
    folder = tmp_path_factory.mktemp("store")
    learn_baseline(examples.HEALTHY).save(folder / "b")
    signals = [(HEALTHY, CRACKED, DEAD, LOUD)[index] for index in story]
    with Bench(folder, baseline_file=str(folder / "b"), alarms=DEFAULTS) as bench:
        result = bench.feed(*signals)["result"]
    recording = Recording(np.hstack(signals), 20_000, HEADER.channels, HEADER.units)
    expected = diagnose(recording, "three-span", baseline=folder / "b").as_dict()
    assert result["findings"][: len(expected["findings"])] == expected["findings"]
    assert result["status"] == expected["status"] or signals[-1] is DEAD


def test_results_and_alarms_carry_evidence_and_advice(tmp_path):
    with Bench(tmp_path) as bench:
        result = bench.feed(*[CRACKED] * 3)["result"]
        [event] = events(bench)
    assert result["reasons"] == diagnose(examples.CRACKED, "three-span").reasons
    assert (event["status"], event["findings"]) == ("fault", result["findings"])
    assert "2X on probe-40mm" in event["reasons"][1]
    assert event["findings"][0]["advice"].startswith("act now")


def test_zone_d_is_an_alarm_with_its_velocity(tmp_path):
    (tmp_path / "m.toml").write_text('power_kw = 75\nmounting = "rigid"')
    recording = housing(8, seconds=8, unit="g")
    with Bench(
        tmp_path, model=None, machine_file=str(tmp_path / "m.toml"), alarms=DEFAULTS
    ) as bench:
        status = bench.feed(recording.samples, header=recording.header)
        whole = {"machines": {"pump": status}, "store": bench.recorder.status(), "mqtt": None}
    assert (status["state"], status["alarms"]) == ("fault", ["high-level", "unbalance"])
    assert status["result"]["channels"][0]["velocity_rms_mm_s"] == pytest.approx(8, rel=0.01)
    text = metrics.render(whole).decode()
    assert 'edgerotor_velocity_rms_mm_s{channel="ch1",machine="pump"} 8.' in text
    assert 'edgerotor_status{machine="pump"} 2.0' in text


@pytest.mark.parametrize(("signal", "alarm"), [(CRACKED, CRACK), (DEAD, "sensor_fault")])
def test_three_segments_in_four_raise_an_alarm(tmp_path, signal, alarm):
    with Bench(tmp_path, alarms=DEFAULTS) as bench:
        assert bench.feed(*[signal, signal, signal, HEALTHY] * 2)["alarms"] == [alarm]


def test_an_alarm_is_retired_with_its_model_or_baseline(tmp_path):
    learn_baseline(examples.HEALTHY).save(tmp_path / "b")
    with Bench(tmp_path, baseline_file=str(tmp_path / "b")) as bench:
        assert bench.feed(*[CRACKED] * 3)["alarms"] == ["changed", CRACK]
    with Bench(tmp_path) as bench:
        status = bench.feed()
        assert (status["alarms"], status["status"]) == ([CRACK], "fault")
        assert "2X on probe-40mm" in status["findings"][0]["evidence"][1]
    with Bench(tmp_path, model=None) as bench:
        assert bench.feed()["alarms"] == []
        assert all(alarm["cleared_at"] for alarm in bench.alarms())
        ended = [(event["condition"], event["ended"]) for event in events(bench)[2:]]
    assert ended == [("changed", "retired"), ("fault", "retired")]


def test_the_alarms_of_a_machine_that_has_left_the_settings_are_retired(tmp_path):
    with Bench(tmp_path) as bench:
        bench.feed(*[CRACKED] * 3)
    with closing(Service(Config([machine("other")], store=StoreConfig(str(tmp_path))))) as service:
        service.recorder.write()
        assert service.recorder.store.machines_in_alarm() == []
        assert stored(service.recorder)[-1]["ended"] == "retired"


def test_an_alarm_is_cleared_by_hand_and_comes_back_if_its_cause_remains(tmp_path, capsys):
    (tmp_path / "gateway.toml").write_text(CONFIG)
    words = ["monitor", str(tmp_path / "gateway.toml"), "--clear"]
    with Bench(tmp_path) as bench:
        bench.feed(*[CRACKED] * 3)
        assert [main([*words, *rest]) for rest in (["pump"], ["rotor", "changed"])] == [2, 2]
        assert f"found {CRACK}" in capsys.readouterr().err
        command = threading.Thread(target=main, args=[[*words, "rotor", CRACK]])
        command.start()
        while command.is_alive():
            bench.watch.do_chores()
        bench.watch.tick()
        assert (bench.feed(HEALTHY)["state"], events(bench)[-1]["ended"]) == ("healthy", "by-hand")
        assert bench.feed(*[CRACKED] * 3)["alarms"] == [CRACK]


@pytest.mark.parametrize(
    ("crack_um", "status", "alarms"), [(0, "fine", []), (8, "warning", ["changed", "crack"])]
)
def test_each_stop_is_recorded_and_compared_with_the_baselines(tmp_path, crack_um, status, alarms):
    def profile(time):
        return np.interp(time, [0, 6, 66], [3000, 3000, 0])

    learn_baseline(run_of(profile, 70)).save(tmp_path / "b")
    recording = run_of(profile, 70, crack_um, seed=1)
    with Bench(tmp_path, model=None, baseline_file=str(tmp_path / "b"), alarms=DEFAULTS) as bench:
        latest = bench.feed(recording.samples, header=recording.header)
        [run] = bench.recorder.store.trends.runs("rotor", 9)
    assert {"unsteady", "healthy", "stopped"} == {result["state"] for result in bench.results}
    assert (run["direction"], run["status"], latest["alarms"]) == ("stop", status, alarms)
    assert run["critical_speeds"][0]["rpm"] == pytest.approx(1505, rel=0.01)
    assert max(point["channels"][0]["amplitudes"][0] for point in run["points"]) == pytest.approx(
        68, rel=0.03
    )


def test_a_coast_down_raises_a_located_crack_that_steady_running_does_not_clear(tmp_path):
    pump = replace(load_rotor("feed-pump"), sample_rate_hz=2000)
    healthy = simulate_run(pump, "healthy", 3, seconds=8).recording
    before, now = (simulate_sweep(pump, x, 3, seconds=40).recording for x in ("healthy", "crack"))
    learn_baseline([healthy, before]).save(tmp_path / "b")
    files = {"baseline_file": str(tmp_path / "b"), "rotor_file": "feed-pump"}
    header = healthy.header
    with Bench(tmp_path, model=None, alarms={"raise_after": 4, "clear_after": 2}, **files) as bench:
        status = bench.feed(now.samples, healthy.samples, healthy.samples, header=header)
        [run] = [event for event in stored(bench.recorder) if event["kind"] == "run"]
    assert (status["status"], status["alarms"]) == ("fault", ["crack"])
    for findings in (status["findings"], run["findings"]):
        assert findings[0]["at_mm"] == pytest.approx(2560, abs=50)
