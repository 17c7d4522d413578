"""`edgerotor record`: a stretch of a gateway's source, as a WAV file."""

import argparse
import logging
import math
import threading
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile

from edgerotor.cli.monitor import log_to_stderr, on_signals
from edgerotor.errors import InputError, ReadError

EXAMPLE = """edgerotor record gateway.toml --seconds 120
  edgerotor record gateway.toml pump-3 --folder data/healthy"""

log = logging.getLogger("edgerotor_gateway")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG.toml", help="the gateway's settings")
    parser.add_argument("name", nargs="?", metavar="MACHINE", help="if there are several")
    parser.add_argument("--seconds", type=float, default=60, metavar="S", help="default: 60")
    parser.add_argument(
        "-o", "--folder", type=Path, default=Path(), help="where the file goes (default: here)"
    )


def run(args: argparse.Namespace) -> int:
    from edgerotor.io.wav import write_wav
    from edgerotor_gateway.config import load_config
    from edgerotor_gateway.history.database import is_held
    from edgerotor_gateway.recordings import Excerpt
    from edgerotor_gateway.sources import source_of

    if not 1 <= args.seconds < math.inf:
        raise InputError(f"expected --seconds of 1 or more, found {args.seconds:g}")
    config = load_config(args.config)
    machine = config.machine(args.name)
    source, excerpt, stop = source_of(machine), Excerpt(machine), threading.Event()
    if source.reopen and config.store and is_held(Path(config.store.folder)):
        raise InputError("a running gateway has the source: stop it first")
    args.folder.mkdir(parents=True, exist_ok=True)
    TemporaryFile(dir=args.folder).close()  # a folder that is closed to us shows now
    with ExitStack() as stack:
        log_to_stderr(stack)
        on_signals(stack, lambda: threading.Thread(target=stop.set).start())  # set() takes a lock
        try:
            excerpt.read(source, args.seconds, stop)
        except Exception as error:  # drivers raise what they like
            raise ReadError(f"{machine.name}: {error}") from error
        finally:
            if excerpt.seconds:
                write_wav(path := excerpt.path_in(args.folder), recording := excerpt.recording())
                log.info("saved %.1f s, with %d gaps", excerpt.seconds, len(recording.gaps))
                print(path)
    if not excerpt.seconds:
        raise ReadError(f"{machine.name}: expected samples, found none")
    return 0
