"""Keeps one source open, and hands its chunks to the analysis through a bounded queue."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

import numpy as np

from edgerotor_gateway.backoff import Backoff
from edgerotor_gateway.sources.chunk import POLL_S, Chunk, OverrunError, Source

log = logging.getLogger(__name__)

QUEUE_BYTES = 4_000_000  # 12 s or more of 3 x 20 kHz
ITEM_BYTES = 400  # what a queued chunk costs besides its samples
IDLE_S = 1.0  # the longest that the analysis sleeps
STEADY_S = 10.0  # a source that lasted this long is retried promptly


class Arrival(NamedTuple):
    chunk: Chunk
    at_s: float  # on the monotonic clock


class Intake:
    """Counts, a channel, the samples that it received and those that it knows to be lost."""

    def __init__(
        self, name: str, source: Source, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.source = source
        self.received = self.failures = self.overruns = 0
        self.lost = {"link": 0, "outage": 0, "overflow": 0}
        self.error: str | None = None
        self.ended = False
        self._name, self._clock = name, clock
        self._queue: deque[Arrival] = deque()
        self._queued_bytes = 0
        self._awaited = 0  # samples that are yet to come before the analysis has work
        self._changed = threading.Condition()
        self._last_s: float | None = None
        self._broken = False  # samples were dropped since the last chunk that was queued

    def run(self, stop: threading.Event, backoff: Backoff | None = None) -> None:
        backoff = backoff or Backoff()
        try:
            while not stop.is_set():
                opened_s = self._clock()
                if self._read(stop) or not self.source.reopen:
                    return
                if self._clock() - opened_s > STEADY_S:
                    backoff.reset()
                stop.wait(backoff.next_s())
        finally:
            with self._changed:
                self.ended = True
                self._changed.notify_all()

    def put(self, chunk: Chunk, stop: threading.Event) -> None:
        """With the queue full, a live source's chunk is dropped, and any other waits."""
        now_s, count = self._clock(), chunk.samples.shape[1]
        if chunk.lost is not None:
            self.lost["link"] += chunk.lost
        elif self._last_s is not None:
            taken = round((now_s - self._last_s) * (chunk.header.sample_rate_hz or 0))
            self.lost["outage"] += max(0, taken - count)
        self._last_s = now_s
        with self._changed:
            while self._queued_bytes >= QUEUE_BYTES and not self.source.live and not stop.is_set():
                self._changed.wait(POLL_S)
            self.received += count
            if self._queued_bytes >= QUEUE_BYTES and self.source.live:
                self.lost["overflow"] += count
                self._broken = True
                return
            chunk = chunk._replace(after_gap=chunk.after_gap or self._broken)
            self._queue.append(Arrival(chunk, now_s))
            self._queued_bytes += _cost(chunk)
            self._broken, self._awaited = False, self._awaited - count
            if self._awaited <= 0 or chunk.after_gap or self._queued_bytes > QUEUE_BYTES / 2:
                self._changed.notify_all()

    def take(self, wanted: int = 1, timeout_s: float = IDLE_S) -> Arrival | None:
        """Chunks as one, up to `wanted` samples or a gap. If none is queued, it waits for that."""
        with self._changed:
            if not self._queue and not self.ended:
                self._awaited = wanted
                self._changed.wait(timeout_s)
            if not self._queue:
                return None
            taken = [self._queue.popleft()]
            first = taken[0].chunk
            wanted -= first.samples.shape[1]
            while wanted > 0 and self._goes_on(first):
                taken.append(self._queue.popleft())
                wanted -= taken[-1].chunk.samples.shape[1]
            self._queued_bytes -= sum(_cost(each.chunk) for each in taken)
            self._changed.notify_all()
        samples = np.concatenate([each.chunk.samples for each in taken], axis=1)
        return Arrival(first._replace(samples=samples), taken[-1].at_s)

    @property
    def drained(self) -> bool:
        return self.ended and not self._queue

    def _goes_on(self, chunk: Chunk) -> bool:
        following = self._queue[0].chunk if self._queue else None
        return bool(following and not following.after_gap and following.header == chunk.header)

    def _read(self, stop: threading.Event) -> bool:
        """Returns whether the source came to an end, as against failing."""
        try:
            with closing(self.source.read(stop)) as chunks:
                for number, chunk in enumerate(chunks):
                    if number == 0:
                        log.info("%s: receiving %s", self._name, _describe(chunk))
                        self.error = None
                        chunk = chunk._replace(after_gap=True, lost=None)
                    self.put(chunk, stop)
        except Exception as error:  # drivers raise what they like: daqhats, a bare Exception
            self.failures += 1
            self.overruns += isinstance(error, OverrunError)
            if (message := str(error) or repr(error)) != self.error:
                log.warning("%s: %s", self._name, message)
            self.error = message
            return False
        return True


def _cost(chunk: Chunk) -> int:
    return chunk.samples.nbytes + ITEM_BYTES


def _describe(chunk: Chunk) -> str:
    header = chunk.header
    origin = " (simulated)" if header.simulated else ""
    return f"{len(header.channels)} x {header.sample_rate_hz:g} Hz{origin}"
