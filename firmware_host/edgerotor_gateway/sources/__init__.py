"""Where samples come from. A source's library is imported only if it is configured."""

import logging
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from itertools import chain, repeat
from typing import Any

from edgerotor.errors import InputError
from edgerotor.io import open_stream
from edgerotor.recording import Stream
from edgerotor_gateway import config
from edgerotor_gateway.sources import hats, links
from edgerotor_gateway.sources.chunk import Source
from edgerotor_gateway.sources.node import Node
from edgerotor_gateway.sources.raw import read_raw
from edgerotor_gateway.sources.replay import replay

log = logging.getLogger(__name__)


def make_source(wanted: config.SourceConfig) -> Source:
    """Checks all that can be checked with the hardware unplugged, and opens no device."""
    match wanted:
        case config.Serial():
            import_module("serial")
            return _of_node(Node(partial(links.serial_link, wanted.device, wanted.baud)))
        case config.Tcp():
            return _of_node(Node(partial(links.tcp_link, wanted.host, wanted.port)))
        case config.Stdin():
            return Source(partial(read_raw, wanted, 0), live=wanted.live, reopen=False)
        case config.Mcc172():
            return Source(partial(hats.read_mcc172, wanted, _daqhats()), live=True)
        case config.Mcc118() | config.Mcc128():
            return Source(partial(hats.read_multiplexed, wanted, _daqhats()), live=True)
        case config.Replay():
            _check_files(wanted)
            return Source(
                lambda stop: replay(_streams(wanted), wanted.speed, stop), live=False, reopen=False
            )


def _of_node(node: Node) -> Source:
    return Source(node.read, live=True, skipped_bytes=node.skipped_bytes)


def _daqhats() -> Any:
    try:
        return import_module("daqhats")
    except ImportError as error:
        raise InputError(f"a DAQ HAT needs its maker's daqhats library: {error}") from error


def _check_files(wanted: config.Replay) -> None:
    for path in dict.fromkeys(wanted.files):
        with open_stream(path, rate_hz=wanted.sample_rate_hz) as stream:
            if stream.header.sample_rate_hz is None:
                raise InputError(f"{path}: expected a sample rate, found none: set sample_rate_hz")


def _streams(wanted: config.Replay) -> Iterator[Stream]:
    told: set[tuple[str, str]] = set()
    for path in chain(wanted.files, repeat(wanted.files[-1]) if wanted.repeat_last else ()):
        with open_stream(path, rate_hz=wanted.sample_rate_hz) as stream:
            yield stream
        for note in {(path, note) for note in stream.notes} - told:
            log.warning("%s: %s", *note)
            told.add(note)
