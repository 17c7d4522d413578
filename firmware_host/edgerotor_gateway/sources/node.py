"""A sensor node: turns the bytes of its link into chunks, and counts what went missing."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from threading import Event
from typing import Protocol

import numpy as np

from edgerotor.errors import ReadError
from edgerotor_gateway import protocol
from edgerotor_gateway.protocol import Frame, Hello, ProtocolError
from edgerotor_gateway.sources.chunk import SILENCE_S, Chunk, Chunks

ASK_EVERY_S = 1.0


class Link(Protocol):
    def receive(self) -> bytes:
        """Returns what has arrived, or nothing after a short wait. Raises once it is broken."""

    def send(self, data: bytes) -> None: ...


class Receiver:
    """The state of one connection."""

    def __init__(self) -> None:
        self.skipped_bytes = 0
        self._leftover = b""
        self._hello: Hello | None = None
        self._next: int | None = None  # the counter that the next sample should have

    def feed(self, data: bytes) -> list[Chunk]:
        """Returns a chunk for each unbroken run of samples that `data` completes."""
        frames, self._leftover, skipped_bytes = protocol.decode(self._leftover + data)
        self.skipped_bytes += skipped_bytes
        runs: list[list[Chunk]] = []
        for chunk in (chunk for frame in frames for chunk in self._take(frame)):
            if chunk.after_gap or not runs:
                runs.append([])
            runs[-1].append(chunk)
        return [run[0]._replace(samples=np.hstack([c.samples for c in run])) for run in runs]

    def _take(self, frame: Frame) -> Iterator[Chunk]:
        if frame.version != protocol.VERSION:
            raise ProtocolError(
                f"expected protocol version {protocol.VERSION}, found {frame.version}"
            )
        if frame.type == protocol.HELLO:
            counter, hello = protocol.parse_hello(frame.payload)
            if hello != self._hello or counter < (self._next or 0):
                self._hello, self._next = hello, None
        elif frame.type == protocol.SAMPLES and self._hello:
            counter, samples = protocol.parse_samples(frame.payload, self._hello)
            lost = None if self._next is None else counter - self._next
            if lost is not None and lost < 0:
                # The node restarted and its hello was lost, so the old scales may be wrong.
                self._hello = None
                return
            self._next = counter + samples.shape[1]
            yield Chunk(self._hello.header, samples, lost != 0, lost)


class Node:
    def __init__(
        self,
        connect: Callable[[], AbstractContextManager[Link]],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._connect, self._clock = connect, clock
        self._skipped_bytes = 0

    def skipped_bytes(self) -> int:
        """How many bytes were in no intact frame, over all connections."""
        return self._skipped_bytes

    def read(self, stop: Event) -> Chunks:
        receiver, skipped_before = Receiver(), self._skipped_bytes
        with self._connect() as link:
            link.send(protocol.START)
            heard_s = asked_s = self._clock()
            while not stop.is_set():
                chunks = receiver.feed(link.receive())
                self._skipped_bytes = skipped_before + receiver.skipped_bytes
                yield from chunks
                now_s = self._clock()
                if chunks:
                    heard_s = asked_s = now_s
                elif now_s - heard_s > SILENCE_S:
                    raise ReadError(
                        f"expected samples from the node, found none in {SILENCE_S:g} s"
                    )
                elif now_s - asked_s > ASK_EVERY_S:
                    link.send(protocol.START)
                    asked_s = now_s
