"""Pauses between attempts."""


class Backoff:
    """Each pause is twice the last, up to a limit.

    >>> backoff = Backoff(1, 3)
    >>> [backoff.next_s() for _ in range(4)]
    [1, 2, 3, 3]
    """

    def __init__(self, first_s: float = 0.25, longest_s: float = 30.0) -> None:
        self._first_s = self._next_s = first_s
        self._longest_s = longest_s

    def next_s(self) -> float:
        pause_s, self._next_s = self._next_s, min(2 * self._next_s, self._longest_s)
        return pause_s

    def reset(self) -> None:
        self._next_s = self._first_s
