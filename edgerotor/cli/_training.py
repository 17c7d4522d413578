"""The options that `train`, `evaluate` and `search` share."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from edgerotor.cli._common import RECIPES
from edgerotor.cli._reading import read_options

if TYPE_CHECKING:
    from edgerotor.report.page import Table
    from edgerotor_training.data.recordings import ReadingOptions
    from edgerotor_training.fit.adjustments import Adjustments

_LARGEST_SEED = 2**31 - 1
_SNR_LIMIT_DB = 60


def add_training_arguments(
    parser: argparse.ArgumentParser, recipes: tuple[str, ...] = RECIPES, *, shape: bool = True
) -> None:
    parser.add_argument(
        "data", type=Path, metavar="DATA", help="a folder with a sub-folder a label, or a CSV list"
    )
    group = parser.add_argument_group("training")
    group.add_argument(
        "--recipe", choices=recipes, default=recipes[0], help=f"(default: {recipes[0]})"
    )
    group.add_argument(
        "--healthy-label",
        metavar="LABEL",
        help="the label that means no fault, if not healthy, normal, good or the like; or none",
    )
    group.add_argument(
        "--baseline",
        type=Path,
        metavar="FILE",
        help="learn the change from this baseline or healthy recording; needs a keyphasor",
    )
    group.add_argument("--seed", type=whole(0, _LARGEST_SEED), default=0, metavar="N")
    group.add_argument("--epochs", type=whole(1), metavar="N", help="in place of the recipe's")
    group.add_argument("--examples", type=whole(2), metavar="N", help="how many inputs to train on")
    group.add_argument(
        "--train-snr",
        nargs=2,
        type=snr_db,
        metavar=("LOW", "HIGH"),
        help="add white noise in training, at SNRs in this range of dB, such as -12 10",
    )
    if shape:
        group.add_argument(
            "--shape", help="for cnn and vmd-cnn: the file that search wrote, or as 8/16/32/32+128"
        )


def whole(lowest: int, highest: int = 1_000_000) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and lowest <= int(text) <= highest):
            expected = f"a whole number from {lowest} to {highest:,}"
            raise argparse.ArgumentTypeError(f"expected {expected}, found {text!r}")
        return int(text)

    return parse


def between(lowest: float, highest: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not lowest <= float(text) <= highest:
            raise argparse.ArgumentTypeError(f"expected {lowest:g} to {highest:g}, found {text!r}")
        return float(text)

    return number


snr_db = between(-_SNR_LIMIT_DB, _SNR_LIMIT_DB)


def adjustments_of(args: argparse.Namespace) -> "Adjustments":
    from edgerotor_training.fit.adjustments import Adjustments
    from edgerotor_training.search.record import shape_from

    shape = getattr(args, "shape", None)
    return Adjustments(
        args.train_snr and (min(args.train_snr), max(args.train_snr)),
        args.epochs,
        args.examples,
        None if shape is None else shape_from(shape),
    )


def reading_options_of(args: argparse.Namespace) -> "ReadingOptions":
    from edgerotor.machine.description import load_machine
    from edgerotor_training.data.recordings import ReadingOptions

    return ReadingOptions(read_options(args), args.channels, load_machine(args.machine))


def print_result(facts: list[tuple[str, str]], table: "Table") -> None:
    from edgerotor.machine.names import table_lines

    print(*(f"{heading}: {text}" for heading, text in facts), "", sep="\n")
    print(*table_lines([table.headings, *table.rows]), sep="\n")
