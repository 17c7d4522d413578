import argparse
import textwrap
from typing import TYPE_CHECKING

from edgerotor.cli import WRONG_CALL, complain
from edgerotor.cli._common import (
    add_baseline_arguments,
    add_model_arguments,
    add_rotor_argument,
    add_rpm_argument,
    output_path,
    print_json,
)
from edgerotor.cli._reading import add_reading_arguments, read_options, with_flags

if TYPE_CHECKING:
    from edgerotor.diagnosis.trend import Trend

EXAMPLE = "edgerotor trend pump/*.wav --baseline pump.baseline --report pump.html"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE")
    add_model_arguments(parser)
    add_baseline_arguments(parser)
    add_rotor_argument(parser)
    parser.add_argument(
        "--depth-limit",
        type=float,
        metavar="D",
        help="the share of the diameter for which a crack's date is given (default: 0.4)",
    )
    add_rpm_argument(parser)
    parser.add_argument("--report", type=output_path, metavar="HTML", help="plot it on one page")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from edgerotor.diagnosis.recordings import load_setup
    from edgerotor.diagnosis.trend import DEPTH_LIMIT, follow

    if args.report:
        from edgerotor.report.trend import write_report
    setup = load_setup(
        args.model, args.baseline, args.machine, args.runtime, args.subtract_slow_roll, args.rotor
    )._replace(channels=args.channels, rpm=args.rpm)
    depth_limit = DEPTH_LIMIT if args.depth_limit is None else args.depth_limit
    trend = follow(args.files, setup, depth_limit, **read_options(args))
    for each in trend.unreadable:
        each.reason = with_flags(each.reason)
        complain(f"{each.file}: {each.reason}")
    if args.json:
        print_json(trend)
    else:
        _print(trend)
    if args.report:
        write_report(args.report, trend, setup, args.baseline)
    return WRONG_CALL * bool(trend.unreadable)


def _print(trend: "Trend") -> None:
    from edgerotor.diagnosis.outlook import facts, visit_rows
    from edgerotor.machine.names import printable, table_lines

    for heading, text in facts(trend):
        wrapper = textwrap.TextWrapper(96, f"{heading:<8}", " " * 10, break_on_hyphens=False)
        print(wrapper.fill(printable(text)))
    print("", *table_lines(visit_rows(trend)), sep="\n")
