"""Interleaved little-endian samples on a pipe, as `arecord` and `iio_readdev` write them."""

import logging
import os
import select
from threading import Event

import numpy as np

from edgerotor.recording import Header
from edgerotor_gateway.config import Stdin
from edgerotor_gateway.sources.chunk import POLL_S, Chunk, Chunks

log = logging.getLogger(__name__)

READ_BYTES = 1 << 18


def read_raw(config: Stdin, descriptor: int, stop: Event) -> Chunks:
    header = Header.plain(config.sample_rate_hz, config.channels)
    header = header._replace(units=(config.unit,) * config.channels)
    value_type = np.dtype(config.format).newbyteorder("<")
    sample_bytes = value_type.itemsize * config.channels
    data = b""
    while not stop.is_set():
        if not select.select([descriptor], [], [], POLL_S)[0]:
            continue
        if not (fresh := os.read(descriptor, READ_BYTES)):
            if data:
                log.warning("the input ends %d bytes into a sample of %d", len(data), sample_bytes)
            return
        data += fresh
        if count := len(data) // sample_bytes:
            values = np.frombuffer(data, value_type, count * config.channels).reshape(count, -1)
            data = data[count * sample_bytes :]
            samples = values.T.astype(np.float32, order="C")
            yield Chunk(header, samples if config.scale == 1 else samples * config.scale)
