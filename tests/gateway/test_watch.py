import shutil

import msgspec
import numpy as np
import pytest
from gateway.support import CRACK, CRACKED, DEAD, HEADER, HEALTHY, SEGMENT, Bench, stored
from rigs import run

import edgerotor
from edgerotor import examples
from edgerotor.errors import ModelError
from edgerotor.model.file import SHIPPED, load_model
from edgerotor_gateway.turns import in_turn


@pytest.fixture
def bench(tmp_path):
    with Bench(tmp_path) as made:
        yield made


@pytest.fixture
def model_file(tmp_path):
    return shutil.copy(SHIPPED / "three-span.erm", tmp_path / "rotor.erm")


def save_variant(path, **changes):
    model = load_model("three-span")
    model.manifest = msgspec.structs.replace(model.manifest, **changes)
    model.save(path)


def test_a_capture_holds_the_raw_signal_and_gives_the_alarms_verdict(bench):
    assert bench.feed(*[HEALTHY] * 7)["state"] == "healthy"
    assert bench.feed(*[CRACKED] * 3)["alarms"] == [CRACK]
    [alarm] = bench.alarms()
    assert edgerotor.diagnose(bench.capture(alarm), "three-span").verdict == CRACK  # saved at once
    bench.feed(*[CRACKED] * 5)
    capture = edgerotor.read(bench.capture(alarm))
    np.testing.assert_array_equal(capture.samples, np.hstack([HEALTHY] * 5 + [CRACKED] * 6))
    assert capture.header == HEADER
    assert edgerotor.diagnose(bench.capture(alarm), "three-span").verdict == CRACK


def test_a_capture_keeps_gaps_and_bad_signal_and_still_gives_the_verdict(bench):
    bench.feed(DEAD, HEALTHY, HEALTHY, CRACKED[:, :30_000])
    bench.feed(CRACKED, CRACKED, lost=5)
    bench.feed(CRACKED, HEALTHY, DEAD)
    [alarm] = bench.alarms()
    assert edgerotor.read(bench.capture(alarm)).gaps == (150_000, 190_000)
    assert edgerotor.diagnose(bench.capture(alarm), "three-span").verdict == CRACK


def test_alarms_that_come_together_share_one_file(tmp_path):
    edgerotor.learn_baseline(examples.HEALTHY).save(tmp_path / "normal")
    with Bench(tmp_path, baseline_file=str(tmp_path / "normal")) as bench:
        for segments in (3, 6):  # at once, and again with the signal after them
            bench.feed(*[CRACKED] * 3)
            first, second = map(bench.capture, bench.alarms())
            assert first.samefile(second)
            assert edgerotor.read(second).samples.shape[1] == segments * SEGMENT


def test_an_alarm_survives_a_restart_and_then_clears(tmp_path):
    with Bench(tmp_path) as bench:
        bench.feed(*[CRACKED] * 3)
    with Bench(tmp_path) as bench:
        assert (bench.feed()["state"], bench.feed()["alarms"]) == ("no_data", [CRACK])
        assert bench.feed(HEALTHY, HEALTHY)["state"] == "fault"
        assert bench.feed(HEALTHY)["state"] == "healthy"
    with Bench(tmp_path) as bench:
        assert bench.feed()["alarms"] == []
        assert [bool(alarm["cleared_at"]) for alarm in bench.alarms()] == [True]


def test_a_dead_sensor_and_a_stopped_machine_are_told_apart(bench):
    noise = np.random.default_rng(0).normal(0, 1e-3, HEALTHY.shape).astype(np.float32)
    assert [bench.feed(s)["state"] for s in (HEALTHY, noise, DEAD)] == [
        "healthy",
        "stopped",
        "sensor_fault",
    ]


def test_a_machine_that_hangs_in_its_turn_stops_no_other(bench):
    with in_turn():
        assert bench.feed(HEALTHY)["state"] == "healthy"


def test_silence_or_mere_fragments_become_no_data(bench):
    bench.feed(HEALTHY)
    bench.clock.now_s = 9
    assert bench.feed(HEALTHY[:, :900], HEALTHY[:, :900], lost=1)["state"] == "healthy"
    bench.clock.now_s = 11
    assert bench.watch.status()["state"] == "no_data"  # even if the analysis thread hangs
    bench.watch.tick()
    bench.watch.tick()
    assert [alarm["condition"] for alarm in bench.alarms()] == ["no_data"]
    assert bench.feed(HEALTHY, lost=1)["alarms"] == []


def test_a_wall_clock_that_jumps_disorders_nothing(bench):
    for bench.wall.now_s, signal in (
        [(2e9, CRACKED)] * 3 + [(5, HEALTHY)] * 3 + [(1e9, CRACKED)] * 3
    ):
        bench.feed(signal)
        bench.watch.tick()
    assert [alarm["raised_at"][:4] for alarm in bench.alarms()] == ["2001", "2033"]
    trend = bench.recorder.store.trends.recent_trend("rotor", 9)
    assert [point["time"][:4] for point in trend[::3]] == ["2033", "1970", "2001"]


def test_every_sample_is_accounted_for_through_gaps_and_new_headers(bench):
    dice, signal, sent, lost = np.random.default_rng(1), np.hstack([HEALTHY] * 2), 0, 0
    for _ in range(40):
        count, missing = int(dice.choice([1, 700, 15_000, 80_000])), int(dice.choice([0, 0, 7]))
        header = HEADER._replace(sample_rate_hz=dice.choice([20_000, 25_600], p=[0.8, 0.2]))
        bench.feed(signal[:, :count], header=header, lost=missing)
        sent, lost = sent + count, lost + missing
    bench.watch.finish()
    samples = bench.watch.status()["samples"]
    assert samples["judged"] + samples["lost"]["fragment"] == sent
    assert (samples["waiting"], samples["lost"]["link"]) == (0, lost)


def test_an_error_in_the_analysis_is_shown_and_its_samples_counted(tmp_path):
    with Bench(tmp_path, channels=["probe-40mm", "probe-360mm", "absent"]) as bench:
        status = bench.feed(HEALTHY)
        assert (status["state"], status["samples"]["lost"]["error"]) == ("no_data", SEGMENT)
        assert "absent" in status["errors"][0]
        header = HEADER._replace(channels=("probe-40mm", "probe-360mm", "absent"))
        assert bench.feed(HEALTHY, header=header)["errors"] == []


def test_a_baseline_is_learnt_from_valid_signal_and_used_after_a_restart(tmp_path):
    options = {"model": None, "baseline_file": str(tmp_path / "normal"), "learn_baseline_s": 10}
    with Bench(tmp_path, **options) as bench:
        status = bench.feed(DEAD, *[HEALTHY] * 4)
        assert (status["state"], status["learning_s"]) == ("measuring", 2)
        assert bench.feed(HEALTHY, HEALTHY)["state"] == "healthy"
    with Bench(tmp_path, **options) as bench:
        assert bench.feed(*[CRACKED] * 3)["alarms"] == ["changed"]
        [alarm] = bench.alarms()
        assert any("2X" in reason for reason in alarm["reasons"])
        found = edgerotor.diagnose(bench.capture(alarm), baseline=tmp_path / "normal")
        assert found.baseline == "changed"


def test_a_new_model_takes_over_in_mid_segment_without_losing_a_sample(tmp_path, model_file):
    with Bench(tmp_path, model=str(model_file)) as bench:
        cracked = run(CRACK, seconds=4.5).samples
        bench.feed(cracked[:, :65_000])
        labels = load_model("three-span").manifest.labels
        save_variant(model_file, labels=tuple(map(str.upper, labels)), segment_seconds=2.5)
        bench.watch.do_chores()
        status = bench.feed(cracked[:, 65_000:70_000], cracked[:, 70_000:])
        assert [result["seconds"] for result in bench.results] == [2, 2.5]
        assert bench.watch.status()["result"]["findings"][0]["condition"] == CRACK.upper()
        assert (status["samples"]["judged"], status["errors"]) == (90_000, [])
        assert stored(bench.recorder)[0]["verdict"] == CRACK


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: path.write_bytes(path.read_bytes()[:5000]),
        lambda path: path.unlink(),
        lambda path: save_variant(path, bandwidth_hz=50_000.0),
    ],
    ids=["cut-off", "removed", "mismatched"],
)
def test_a_bad_model_leaves_the_old_one_running(tmp_path, model_file, spoil):
    with Bench(tmp_path, model=str(model_file)) as bench:
        bench.feed(HEALTHY)
        spoil(model_file)
        bench.watch.do_chores()
        status = bench.feed(HEALTHY, CRACKED)
        assert (status["result"]["verdict"], status["samples"]["judged"]) == (CRACK, 3 * SEGMENT)
        assert "refused" in status["errors"][0]
        save_variant(model_file)
        bench.watch.do_chores()
        assert bench.feed(HEALTHY)["errors"] == []


@pytest.mark.parametrize(("bandwidth_hz", "label"), [(50_000.0, CRACK), (500.0, CRACK.upper())])
def test_after_a_restart_a_new_model_runs_only_if_it_fits(
    tmp_path, model_file, bandwidth_hz, label
):
    with Bench(tmp_path / "store", model=str(model_file)) as bench:
        bench.feed(HEALTHY)
        bench.watch.do_chores()
    labels = [CRACK.upper() if x == CRACK else x for x in load_model("three-span").manifest.labels]
    save_variant(model_file, bandwidth_hz=bandwidth_hz, labels=tuple(labels))
    for _ in range(2):
        with Bench(tmp_path / "store", model=str(model_file)) as bench:
            status = bench.feed(*[CRACKED] * 4)
            bench.watch.do_chores()
        assert not any(result["problems"] for result in bench.results)
        assert (status["alarms"], len(status["errors"])) == ([label], label == CRACK)


def test_a_model_that_is_changed_along_with_the_source_takes_over(tmp_path, model_file):
    with Bench(tmp_path / "store", model=str(model_file)) as bench:
        bench.feed(HEALTHY)
        bench.watch.do_chores()
    names = (*HEADER.channels[:2], "renamed")
    sensors = zip(load_model("three-span").manifest.sensors, names, strict=True)
    save_variant(model_file, sensors=tuple(msgspec.structs.replace(s, name=n) for s, n in sensors))
    with Bench(tmp_path / "store", model=str(model_file)) as bench:
        status = bench.feed(*[CRACKED] * 4, header=HEADER._replace(channels=names))
    assert (status["alarms"], status["errors"]) == ([CRACK], [])


def test_a_restart_with_a_damaged_model_falls_back_on_the_last_good_one(tmp_path, model_file):
    with Bench(tmp_path / "store", model=str(model_file)) as bench:
        bench.feed(HEALTHY)
        bench.watch.do_chores()
    model_file.write_bytes(b"half a model")
    with Bench(tmp_path / "store", model=str(model_file)) as bench:
        status = bench.feed(CRACKED)
        assert (status["result"]["verdict"], len(status["errors"])) == (CRACK, 1)
    with pytest.raises(ModelError):
        Bench(tmp_path / "fresh", model=str(model_file))
