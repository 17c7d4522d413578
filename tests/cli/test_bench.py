import json
from itertools import count

import pytest

from edgerotor import latency, load_model
from edgerotor.cli import main
from edgerotor.diagnosis.recordings import load_setup
from edgerotor.io.wav import write_wav
from edgerotor.model import runtimes
from edgerotor_training.simulator import load_rotor, simulate_run


@pytest.mark.parametrize(("step_s", "keeps_up"), [(0.001, True), (0.5, False)])
def test_the_answer_follows_the_clock(step_s, keeps_up):
    model, ticks = load_model("three-span"), count()
    signal = latency.probe_signal(model.manifest, 20_000)
    timing = latency.time_pipeline(load_setup(model), signal, 0, lambda: step_s * next(ticks))
    assert [*timing.stages] == [
        "checks",
        "measures",
        "signal",
        "level",
        "run",
        "rules",
        "front end",
        "network",
        "verdict",
        "whole segment",
    ]
    assert timing.stages["network"].p99_ms == pytest.approx(1000 * step_s)
    assert timing.real_time_factor == pytest.approx(2 / (9 * step_s))
    assert timing.keeps_up == keeps_up


@pytest.mark.parametrize("keeps_up", [True, False])
def test_the_exit_status_is_the_answer(monkeypatch, capsys, keeps_up):
    real, ticks = latency.time_pipeline, count(step=0.001 if keeps_up else 1)
    monkeypatch.setattr(latency, "time_pipeline", lambda *args: real(*args, lambda: next(ticks)))
    assert main(["bench", "--model", "two-disc", "--seconds", "0", "--json"]) == (not keeps_up)
    result = json.loads(capsys.readouterr().out)
    assert [each["runtime"] for each in result["runtimes"]] == runtimes.installed()
    assert (result["keeps_up"], result["channels"]) == (keeps_up, 4)


def test_it_times_the_detectors_of_the_users_own_setup(tmp_path, capsys):
    write_wav(tmp_path / "a.wav", simulate_run(load_rotor("feed-pump"), "healthy", 0).recording)
    main(["bench", str(tmp_path / "a.wav"), "--rotor", "feed-pump", "--seconds", "0", "--json"])
    result = json.loads(capsys.readouterr().out)
    assert {"baseline", "locator", "rules"} < result["runtimes"][0]["stages"].keys()
    assert (result["model"], result["sample_rate_hz"]) == (None, 5000)


def test_throttling_is_read_from_the_firmware(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert latency.throttling() is None
    (tmp_path / "vcgencmd").write_text("#!/bin/sh\necho throttled=0x50001\n")
    (tmp_path / "vcgencmd").chmod(0o755)
    assert latency.throttling() == ["under-voltage now", "throttled since boot"]
