"""One machine's pipeline, kept running through gaps and new headers, with every sample counted."""

from collections.abc import Iterator

from edgerotor.pipeline import Judged, Pipeline, Setup
from edgerotor.recording import Block
from edgerotor_gateway.sources.chunk import Chunk


class Judge:
    """Each sample pushed is, in the end, counted as `judged`, in `fragments` or as `failed`."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.pipeline: Pipeline | None = None
        self.judged = self.fragments = self.failed = self._pushed = 0
        self._signal_s = 0.0

    def push(self, chunk: Chunk) -> Iterator[Judged]:
        """Yields each segment that is completed, while `pipeline` is the one that judged it."""
        self._pushed += chunk.samples.shape[1]
        if self.pipeline is None or chunk.header != self.pipeline.header:
            yield from self.flush()
            self.pipeline = Pipeline(chunk.header, self.setup)
        yield from self._counted(self.pipeline.push(Block(chunk.samples, chunk.after_gap)))

    @property
    def awaited(self) -> int:
        """The samples that are lacking for the next segment."""
        return self.pipeline.measurer.awaited if self.pipeline else 1

    def flush(self) -> Iterator[Judged]:
        """Judges what is left before a gap or at the end."""
        if self.pipeline:
            yield from self._counted(self.pipeline.flush())

    def abandon(self) -> None:
        """After an error: gives up what was held, and starts afresh with the next chunk."""
        self.failed = self._pushed - self.judged - self.fragments
        self.pipeline = None

    def use(self, setup: Setup) -> None:
        """Raises `MismatchError`, and changes nothing, if it does not fit the source."""
        if self.pipeline:
            self.pipeline.use(setup)
        self.setup = setup

    def _counted(self, judged: Iterator[Judged]) -> Iterator[Judged]:
        """Time runs on from one pipeline to the next, and passes over fragments."""
        for measurement, judgement in judged:
            if "too-short" in judgement.problems:
                self.fragments += measurement.samples.shape[1]
                continue
            self.judged += measurement.samples.shape[1]
            start_s, self._signal_s = self._signal_s, self._signal_s + judgement.seconds
            yield measurement._replace(start_s=start_s), judgement._replace(start_s=start_s)
