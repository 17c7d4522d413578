"""Serves the application with waitress, within small limits."""

import logging
import socket
from threading import Event
from typing import Any
from wsgiref.types import WSGIApplication

from waitress import wasyncore
from waitress.server import create_server

from edgerotor.errors import InputError
from edgerotor_gateway.config import WebConfig


class WebServer:
    """Takes its port when it is made, so that a port in use is an error at the start."""

    def __init__(self, config: WebConfig, app: WSGIApplication) -> None:
        family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
        try:
            listener = socket.create_server((config.host, config.port), family=family)
        except OSError as error:
            place = f"{config.host} port {config.port}"
            raise InputError(f"cannot listen on {place}: {error.strerror}") from error
        host = f"[{config.host}]" if family == socket.AF_INET6 else config.host
        self.url = f"http://{host}:{listener.getsockname()[1]}/"
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns of every wait
        self._channels: dict[int, Any] = {}
        self._server: Any = create_server(
            app,
            map=self._channels,
            sockets=[listener],
            threads=2,
            connection_limit=50,
            channel_timeout=30,
            max_request_header_size=16_384,
            max_request_body_size=1024,
            ident="edgerotor",
        )

    def run(self, stop: Event) -> None:
        while not stop.is_set():
            wasyncore.loop(timeout=1, use_poll=True, map=self._channels, count=1)

    def wake(self) -> None:
        self._server.pull_trigger()

    def close(self) -> None:
        self._server.task_dispatcher.shutdown(timeout=1)
        wasyncore.close_all(self._channels)
