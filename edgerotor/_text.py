"""Turns the bytes of a text file into text."""

from charset_normalizer import from_bytes

# Left to choose among all code pages, the detector reads a lone "µ" or "°" as Cyrillic or Thai.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


def encoding_of(data: bytes) -> str | None:
    """Returns the encoding of a file or of its start, or None if it is not text."""
    best = from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False
    ).best()
    return best.encoding if best else None
