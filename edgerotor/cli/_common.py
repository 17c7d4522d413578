"""Options and output that several commands share."""

import argparse
import sys
from typing import Any

import msgspec

from edgerotor.runtimes import RUNTIMES

RECIPES = ("orders", "resnet", "cnn", "vmd-cnn")


def add_model_arguments(parser: argparse.ArgumentParser, default: str | None = None) -> None:
    parser.add_argument(
        "--model", default=default, metavar="M", help="a model file, or three-span or two-disc"
    )
    parser.add_argument(
        "--runtime", choices=RUNTIMES, help="what runs the network (default: tflite)"
    )


def add_rpm_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rpm", type=float, metavar="R", help="the speed, to within 5%% (default: from the signal)"
    )


def print_json(value: Any) -> None:
    sys.stdout.write(msgspec.json.encode(value).decode() + "\n")
    sys.stdout.flush()


def log(message: str) -> None:
    print(message, file=sys.stderr)
