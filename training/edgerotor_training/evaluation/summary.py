"""The figures of a method under one noise, over its splits and seeds."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence

import msgspec

from edgerotor_training import confusion
from edgerotor_training.confusion import Confusion
from edgerotor_training.evaluation import results
from edgerotor_training.evaluation.noise import Noise
from edgerotor_training.evaluation.results import Score, Trial


class Accuracy(msgspec.Struct, frozen=True):
    right: int
    total: int
    accuracy: float
    spread: float | None  # the standard deviation over seeds; None with one seed
    balanced: float
    unknown: int  # or invalid
    false_alarms: int
    healthy: int
    confusion: Confusion

    @property
    def percent(self) -> str:
        """Never rounds up to 100."""
        figure = "100" if self.right == self.total else f"{min(100 * self.accuracy, 99.9):.1f}"
        return figure + (f" ± {100 * self.spread:.1f}" if self.spread else "")

    def __str__(self) -> str:
        return f"{self.percent} ({self.right}/{self.total})"


class Summary(msgspec.Struct, frozen=True):
    method: str
    noise: Noise
    seeds: int
    windows: Accuracy
    recordings: Accuracy
    verdicts: Accuracy | None


def summaries(trials: Iterable[Trial]) -> list[Summary]:
    """One for each method and noise, in the order of the trials. A seed's splits are pooled."""
    groups: dict[tuple[str, Noise], dict[int, list[Score]]] = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        for score in trial.scores:
            groups[trial.method, score.noise][trial.seed].append(score)
    return [
        _summary(method, [results.pooled(scores) for scores in seeds.values()])
        for (method, _), seeds in groups.items()
    ]


def _summary(method: str, seeds: Sequence[Score]) -> Summary:
    return Summary(
        method,
        seeds[0].noise,
        len(seeds),
        _accuracy([score.windows for score in seeds]),
        _accuracy([score.recordings for score in seeds]),
        _accuracy([score.verdicts for score in seeds]) if seeds[0].verdicts else None,
    )


def _accuracy(seeds: Sequence[Confusion]) -> Accuracy:
    whole = confusion.added(seeds)
    return Accuracy(
        right=confusion.right(whole),
        total=confusion.total(whole),
        accuracy=_share(whole),
        spread=statistics.stdev(map(_share, seeds)) if len(seeds) > 1 else None,
        balanced=confusion.balanced(whole),
        unknown=confusion.undecided(whole),
        false_alarms=confusion.false_alarms(whole),
        healthy=confusion.healthy(whole),
        confusion=whole,
    )


def _share(counts: Confusion) -> float:
    return confusion.right(counts) / max(confusion.total(counts), 1)
