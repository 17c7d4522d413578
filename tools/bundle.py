"""Gathers edgerotor and its dependencies in a folder, for a gateway with no network or compiler.

python tools/bundle.py dist/gateway --release bookworm --extras gateway,onnx
"""

import argparse
import sys
import tomllib
from collections.abc import Sequence
from pathlib import Path

from pythons import pip
from steps import ROOT
from targets import BOOKWORM, TRIXIE, Target
from wheels import cross_wheel

_RELEASES = {target.release: target for target in (BOOKWORM, TRIXIE)}


def bundle(target: Target, extras: Sequence[str], folder: Path) -> None:
    chosen = f"[{','.join(extras)}]" if extras else ""
    pip(target, "download", "--dest", folder / "wheels", f"{cross_wheel(target)}{chosen}", "pip")
    (folder / "requirements.txt").write_text(f"edgerotor{chosen}\npip\n")
    script = Path(__file__).with_name("install.sh").read_text()
    system = f"{target.python} {target.architecture.triplet}"
    (folder / "install.sh").write_text(script.replace("@SYSTEM@", system))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="a new or empty folder")
    parser.add_argument(
        "--release", choices=_RELEASES, default="bookworm", help="of 64-bit Raspberry Pi OS"
    )
    parser.add_argument("--extras", default="gateway", help="with commas (default: gateway)")
    args = parser.parse_args()
    extras = args.extras.replace(",", " ").split()
    known = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    if unknown := set(extras) - set(known):
        parser.error(f"expected extras among {', '.join(known)}; found {', '.join(unknown)}")
    if args.folder.is_file() or any(args.folder.glob("*")):
        parser.error(f"expected a new or empty folder, found {args.folder}")
    try:
        bundle(_RELEASES[args.release], extras, args.folder)
    except (RuntimeError, OSError) as error:
        sys.exit(str(error))
    print(f"Copy {args.folder} to the gateway, and there run: sh install.sh ~/venv")


if __name__ == "__main__":
    main()
