"""The options of every command that reads recordings."""

import argparse
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds `rate`, `raw`, `channels` and `machine`, each None unless given."""
    group = parser.add_argument_group("reading recordings")
    group.add_argument(
        "--rate", type=_rate_hz, metavar="HZ", help="the sample rate, in place of the file's"
    )
    group.add_argument(
        "--raw",
        metavar="LAYOUT",
        help="the layout of bare interleaved samples, such as 3xint16 or 4xfloat32be+512",
    )
    group.add_argument(
        "--channels",
        nargs="+",
        action=_Channels,
        metavar="CHANNEL",
        help="the channels to use, in order, by name or by number from 1; put it after the files",
    )
    group.add_argument(
        "--machine", type=Path, metavar="TOML", help="a machine.toml that says what each channel is"
    )


def _rate_hz(text: str) -> float:
    number = text.strip().lower().removesuffix("hz")
    try:
        rate_hz = float(number.removesuffix("k")) * (1000 if number.endswith("k") else 1)
    except ValueError:
        rate_hz = math.nan
    if not 0 < rate_hz < math.inf:
        raise argparse.ArgumentTypeError(f"expected a rate such as 20000 or 25.6k, found {text!r}")
    return rate_hz


class _Channels(argparse.Action):
    """Takes names apart at commas as well as at spaces."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: str | Sequence[Any] | None,
        option_string: str | None = None,
    ) -> None:
        names = [
            name.strip() for value in values or () for name in value.split(",") if name.strip()
        ]
        if not names:
            raise argparse.ArgumentError(self, "expected names or numbers, such as x,y or 1 2")
        setattr(namespace, self.dest, [*(getattr(namespace, self.dest) or ()), *names])
