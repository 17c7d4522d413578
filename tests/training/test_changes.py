"""Models that learn from and judge the change from a baseline."""

import numpy as np
import pytest
from machines import keyphasor, xy

from edgerotor import diagnose, learn_baseline, load_model
from edgerotor.cli import main
from edgerotor.io.wav import write_wav

CHANGES_UM = {"healthy": 0, "crack": 0.6}  # at 2X, beside a runout of several times as much


def visit(machine, label=None, lines=None, **options):
    """With no label, the visit from which the baseline is learnt."""
    rng = np.random.default_rng(machine)
    turns = np.exp(2j * np.pi * rng.random(4))
    own = dict(enumerate(rng.uniform([10, 2, 1], [20, 6, 3]) * turns[:3], 1)) | (lines or {})
    own[2] += CHANGES_UM.get(label, 0) * turns[3]
    return xy(own, **{"seconds": 1, "seed": [machine, bool(label)], "rate_hz": 2560} | options)


def write_list(folder, count, **options):
    rows = ["path,label,baseline"]
    for machine in range(count):
        label, before = [*CHANGES_UM][machine % 2], f"before/{machine}.wav"
        write_wav(folder / before, visit(machine))
        if machine % 3:
            learn_baseline(folder / before).save(folder / (before := f"before/{machine}.json"))
        write_wav(folder / f"{machine}.wav", visit(machine, label, **options))
        rows.append(f"{machine}.wav,{label},{before}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder


def train(data, output, *options):
    return main(["train", str(data), "-o", str(output), "--examples", "400", *map(str, options)])


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_list(tmp_path_factory.mktemp("machines"), 24)


@pytest.fixture(scope="module")
def model(data):
    assert train(data, data / "orders.erm", "--epochs", 15) == 0
    return load_model(data / "orders.erm")


def verdicts(model, machines):
    return [
        diagnose(visit(machine, label), model, baseline=learn_baseline(visit(machine))).verdict
        for machine in machines
        for label in CHANGES_UM
    ]


def test_bench_makes_up_a_keyphasor(data, model, capsys):
    assert main(["bench", "--model", str(data / "orders.erm"), "--seconds", "0"]) in (0, 1)
    assert "front end" in capsys.readouterr().out


def test_runout_cancels_on_new_machines(model):
    assert verdicts(model, range(100, 105)) == [*CHANGES_UM] * 5


def test_a_papers_network_takes_the_change_as_a_waveform(data, tmp_path):
    assert train(data, tmp_path / "m.erm", "--recipe", "cnn", "--epochs", 4) == 0
    assert verdicts(tmp_path / "m.erm", range(100, 103)) == [*CHANGES_UM] * 3


def test_the_baseline_may_have_its_channels_in_another_order_and_unit(model):
    before = visit(100)
    mils = before.with_samples(before.samples[[1, 0, 2]] / [[25.4], [25.4], [1]])
    mils.channels, mils.units = ("Y", "X", "keyphasor"), ("mil", "mil", "V")
    assert diagnose(visit(100, "crack"), model, baseline=learn_baseline(mils)).verdict == "crack"


@pytest.mark.parametrize(
    ("now", "before", "verdict", "reason"),
    [
        ({}, None, "invalid", "needs that machine's baseline"),
        ({"pulses": None}, {}, "invalid", "needs a keyphasor"),
        ({}, {"pulses": None}, "invalid", "learnt with a keyphasor"),
        ({}, {"rpm": 2000}, "unknown", "no vectors at 2980 rpm"),
        ({"lines": {7: 15}}, {}, "unknown", "250-354 Hz"),
    ],
)
def test_what_cannot_be_judged_is_named(model, now, before, verdict, reason):
    baseline = None if before is None else learn_baseline(visit(100, **before))
    result = diagnose(visit(100, "healthy", **now), model, baseline=baseline)
    assert (result.verdict, result.status != "fine") == (verdict, True)
    assert reason in result.reasons[0]


def test_training_names_a_missing_keyphasor_or_baseline(tmp_path, capsys):
    data = write_list(tmp_path, 4, pulses=None)
    assert train(data, tmp_path / "m.erm") == 2
    assert "needs a keyphasor" in capsys.readouterr().err.splitlines()[-1]

    listing = write_list(tmp_path, 4, pulses=keyphasor) / "labels.csv"
    listing.write_text(listing.read_text().replace("before/3.wav", ""))
    assert train(data, tmp_path / "m.erm") == 2
    assert "found none for" in capsys.readouterr().err
    assert train(data, tmp_path / "m.erm", "--baseline", tmp_path / "absent.json") == 2
    assert "absent.json" in capsys.readouterr().err
