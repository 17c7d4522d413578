"""Lets the machines' threads work one after another.

Threads that work at once hand Python's lock back and forth at every NumPy call. With sixteen
machines, that makes the whole gateway take a third more of the processor.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

PATIENCE_S = 0.5  # a machine that is slow, or hangs, delays another by no more than this
_TURN = threading.Lock()


@contextmanager
def in_turn() -> Iterator[None]:
    taken = _TURN.acquire(timeout=PATIENCE_S)
    try:
        yield
    finally:
        if taken:
            _TURN.release()
