"""A small version of the experiments behind docs/papers.md."""

import re
from importlib import import_module
from pathlib import Path

import pytest

from edgerotor_training.fit.adjustments import Adjustments
from edgerotor_training.search.record import Settings


@pytest.fixture
def papers(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    for name in ("page", "searching"):
        import_module(f"benchmarks.papers.{name}")
    papers = import_module("benchmarks.papers")
    monkeypatch.setattr(papers.protocols, "_PAPER_SECONDS", {"three-span": 1.2, "two-disc": 0.6})
    return papers


def small_lab(papers, cache, measured, log=print):
    return papers.running.Lab(cache, measured, log, papers.protocols.Size(5, 2), brief=True)


def page_of(papers, lab):
    papers.page.write_page(lab, lab.cache / "docs" / "papers.md")
    return (lab.cache / "docs" / "papers.md").read_text()


def test_each_method_and_each_simulated_protocol_reach_the_page(papers, tmp_path):
    listed, lab = papers.experiments, small_lab(papers, tmp_path, tmp_path / "absent")
    simulated = [*filter(lab.can_run, listed.EXPERIMENTS)]
    methods = {each.method: each for each in reversed(simulated)}
    protocols = {each.protocol: each for each in simulated}
    for experiment in (*methods.values(), *protocols.values()):
        lab.run(experiment, 0)
        assert lab.outcomes(experiment)
    papers.searching.run_search(lab, 1, Settings(3, 2), Adjustments(epochs=1, examples=32))

    page = page_of(papers, lab)
    for method in methods:
        assert re.search(rf"^\| `{method}` \|.*\d \||not counted: `{method}`", page, re.MULTILINE)
    assert "| The paper's | 8/16/32/32+128 |" in page
    assert "Measured:" not in page
    pictures = re.findall(r"\]\((papers/.+\.png)\)", page)
    assert pictures
    assert all((tmp_path / "docs" / picture).is_file() for picture in pictures)


def test_a_result_is_kept_and_what_did_not_run_is_absent(papers, tmp_path):
    started = []
    lab = small_lab(papers, tmp_path, tmp_path / "absent", started.append)
    for experiment in 2 * [papers.experiments.CRACK_CLASSICAL[-1], *papers.experiments.WUHAN]:
        lab.run(experiment, 0)
    assert started == ["three-span, time: naive-bayes, seed 0"]
    page = page_of(papers, lab)
    assert {*re.findall(r"^\| `(.+?)` \|", page, re.MULTILINE)} == {"naive-bayes"}


def test_each_measured_protocol_holds_out_what_it_says(papers, measured, tmp_path):
    lab, tested = small_lab(papers, tmp_path, measured), {}
    for protocol in dict.fromkeys(each.protocol for each in papers.experiments.EXPERIMENTS):
        if protocol.data in papers.protocols.MEASURED:
            splits = protocol.splits(0, lab.size, measured)
            tested[protocol.rule] = [len(split.held_out) for split in splits]
    assert tested == {
        "rpm": [14] * 4,
        "load_lb": [28] * 2,
        "time": [56],
        "random": [56],
        "rows at random": [52],
        "block=3": [60],
    }
    for listed in (papers.experiments.WUHAN, papers.experiments.QUEST_PAPER):
        lab.run(next(each for each in listed if each.method == "naive-bayes"), 0)
    page = page_of(papers, lab)
    assert "Analog Devices recorded and labelled" in page
    assert "D. Liu et al." in page
    assert re.search(r"^\| `naive-bayes` \| 700 \| [\d.]+ / [\d.]+ \|  \|$", page, re.MULTILINE)
