"""The trends of the status page, from the history."""

import shutil
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from gateway.support import Bench, stored
from machines import coasting, run_of
from pages.plant import alarm, result

from edgerotor_gateway.config import StoreConfig
from edgerotor_gateway.history.database import FILE_NAME
from edgerotor_gateway.history.recorder import Recorder
from edgerotor_gateway.history.spans import RANGES
from edgerotor_gateway.web.details import trend

NOW = datetime(2026, 6, 1, 12, tzinfo=UTC)


@pytest.fixture
def recorder(tmp_path):
    with closing(Recorder(StoreConfig(str(tmp_path), quota_mb=2))) as opened:
        yield opened


def record(recorder, results):
    for count, each in enumerate(results):
        recorder.add("rotor", "result", each)
        if count % 200 == 199:
            recorder.write()
    recorder.write()


def plotted(recorder, span, now=NOW):
    plots = trend(recorder.store.trends, "rotor", span, None, now)["plots"]
    return {plot.key: plot.figure for plot in plots}


def ago(**length):
    return NOW - timedelta(**length)


@pytest.mark.parametrize("span", RANGES)
def test_one_high_result_shows_in_every_range_with_its_phase(recorder, span):
    record(recorder, (result(ago(seconds=2 * n), 90 if n == 77 else 10) for n in range(200, 0, -1)))
    plots = plotted(recorder, span)
    sizes, lags = (plots[key]["data"][0]["y"] for key in ("amplitude", "phase"))
    assert (min(sizes), max(sizes)) == (20, 180)
    assert 270 in lags


def test_an_episode_and_its_alarm_outlast_the_quota_and_rows_stay_few(recorder):
    record(recorder, [result(ago(days=300), 90)])
    for raised in (True, False):
        recorder.add("rotor", "alarm", alarm(ago(days=300), "fault", "crack", raised))
    record(recorder, (result(ago(hours=n), 10) for n in range(4000, 0, -1)))
    assert stored(recorder)[0]["id"] > 100
    line, marks = plotted(recorder, "year")["level"]["data"]
    assert np.nanmax(line["y"]) == 180
    assert (marks["x"], marks["text"]) == (["2025-08-05 12:00:00"], ["Fault: a crack"])
    assert recorder.store.database.rows("SELECT count(*) FROM spans")[0][0] < 2000


def test_time_is_true_and_a_gap_breaks_the_line(recorder):
    record(recorder, (result(ago(minutes=n), 10) for n in (50, 49.5, 10, 9.5)))
    line = plotted(recorder, "hour")["level"]["data"][0]
    assert [time[11:16] for time in line["x"]] == ["11:10", "11:10", "11:50", "11:50", "11:50"]
    assert np.isnan(line["y"]).tolist() == [False, False, True, False, False]


def test_another_unit_has_plots_of_its_own(recorder):
    record(recorder, [result(ago(seconds=20), 0.02, "V"), result(ago(seconds=10), 9.8)])
    plots = plotted(recorder, "year")
    assert np.nanmax(plots["amplitude"]["data"][0]["y"]) == 19.6
    assert plots["amplitude1"]["data"][0]["y"] == [0.02]
    assert plots["amplitude1"]["layout"]["yaxis"]["title"]["text"] == "V peak"


def test_other_channels_break_the_line_and_are_marked(recorder):
    record(recorder, [result(ago(seconds=20), 1), result(ago(seconds=10), 9, names=("x", "y"))])
    line, marks = plotted(recorder, "minutes")["level"]["data"]
    assert np.isnan(line["y"]).tolist() == [False, True, False]
    assert marks["text"] == ["the channels or their units changed"]


def test_a_clock_that_jumps_ahead_erases_nothing(recorder):
    record(recorder, [result(ago(minutes=5), 10), result(ago(days=-4000), 50)])
    assert plotted(recorder, "minutes")["level"]["data"][0]["y"] == [20]


def test_the_latest_run_has_its_bode_and_cascade_plots(tmp_path):
    run = run_of(coasting(30), 30, crack_um=20)
    with Bench(tmp_path, model=None) as bench:
        bench.feed(run.samples, header=run.header)
        bench.watch.finish()
        bench.recorder.write()
        assert "cascade" not in stored(bench.recorder)[-1]  # outputs send what is stored there
    with Bench(tmp_path, model=None) as bench:
        latest = trend(bench.recorder.store.trends, "rotor", "day", "Y", NOW)["run"]
    twice = latest["plots"][0].figure["data"][1]
    assert latest["direction"] == "stop"
    assert twice["x"][np.argmax(twice["y"])] == pytest.approx(750, rel=0.04)
    [heat] = latest["plots"][-1].figure["data"]
    speed, step = np.unravel_index(np.argmax(heat["z"]), np.shape(heat["z"]))
    assert heat["y"][speed] == pytest.approx(1500, rel=0.1)
    assert heat["x"][step] == pytest.approx(25, rel=0.1)


def test_the_whole_trend_keeps_a_fault_when_it_is_thinned(recorder):
    states = ("fault" if 120 <= at < 150 else "healthy" for at in range(600))
    record(recorder, (result(NOW, 10) | {"state": state} for state in states))
    points = recorder.store.trends.long_trend("rotor", 3)
    assert [point["state"] for point in points] == ["fault", "healthy", "healthy"]


def test_a_history_of_format_1_has_its_trends(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "gateway" / "history-v1.sqlite", tmp_path / FILE_NAME)
    with closing(Recorder(StoreConfig(str(tmp_path)))) as recorder:
        results = [event for event in stored(recorder) if event["kind"] == "result"]
        then = datetime.fromisoformat(results[-1]["time"])
        twice = [2 * each["channels"][0]["amplitudes"][1] for each in results]
        for span in RANGES:
            line = plotted(recorder, span, then)["amplitude"]["data"][1]["y"]
            assert [min(line), max(line)] == pytest.approx([min(twice), max(twice)], rel=0.01)
