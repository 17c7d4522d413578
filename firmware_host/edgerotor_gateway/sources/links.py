"""The two ways to reach a node."""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from edgerotor.errors import ReadError
from edgerotor_gateway.sources.chunk import POLL_S, SILENCE_S

if TYPE_CHECKING:
    from serial import Serial

# A port hands over a few bytes at a time. This pause gathers about 250, of the 4,096 that Linux
# holds for a terminal, and saves most of the calls.
GATHER_S = 0.002


class SerialLink:
    def __init__(self, port: "Serial") -> None:
        self._port = port

    def receive(self) -> bytes:
        time.sleep(GATHER_S)
        return self._port.read(max(1, self._port.in_waiting))

    def send(self, data: bytes) -> None:
        self._port.write(data)


class TcpLink:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection

    def receive(self) -> bytes:
        time.sleep(GATHER_S)
        try:
            data = self._connection.recv(65536)
        except TimeoutError:
            return b""
        if not data:
            raise ReadError("the node closed the connection")
        return data

    def send(self, data: bytes) -> None:
        self._connection.sendall(data)


@contextmanager
def serial_link(device: str, baud: int) -> Iterator[SerialLink]:
    from serial import Serial

    with Serial(device, baud, timeout=POLL_S, write_timeout=SILENCE_S, exclusive=True) as port:
        yield SerialLink(port)


@contextmanager
def tcp_link(host: str, port: int) -> Iterator[TcpLink]:
    with socket.create_connection((host, port), timeout=SILENCE_S) as connection:
        connection.settimeout(POLL_S)
        yield TcpLink(connection)
