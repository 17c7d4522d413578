import pytest

from edgerotor_training.evaluation.noise import CLEAN
from edgerotor_training.evaluation.results import Score, Trial
from edgerotor_training.evaluation.summary import summaries


def trial(seed, confusion, verdicts=None):
    return Trial("cnn", seed, "split", [Score(CLEAN, confusion, confusion, verdicts or {})])


def test_splits_are_pooled_before_the_spread_over_seeds():
    (summary,) = summaries(
        [
            trial(0, {"crack": {"crack": 3}}),
            trial(0, {"healthy": {"crack": 1}}),
            trial(1, {"crack": {"crack": 1, "healthy": 2}, "healthy": {"crack": 1}}),
        ]
    )
    assert summary.seeds == 2
    assert str(summary.recordings) == "50.0 ± 35.4 (4/8)"
    assert summary.recordings.balanced == pytest.approx((4 / 6 + 0) / 2)
    assert summary.verdicts is None


def test_unknown_is_neither_right_nor_a_false_alarm():
    verdicts = {"healthy": {"healthy": 4, "unknown": 3, "invalid": 2, "crack": 1}}
    (summary,) = summaries([trial(0, {"healthy": {"healthy": 10}}, verdicts)])
    found = summary.verdicts
    assert (found.right, found.unknown, found.false_alarms, found.healthy) == (4, 5, 1, 10)
    assert found.spread is None


def test_one_miss_is_never_shown_as_100():
    (summary,) = summaries([trial(0, {"crack": {"crack": 99_999, "healthy": 1}})])
    assert summary.windows.percent == "99.9"
