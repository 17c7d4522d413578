"""Tells systemd that the service is ready, alive or stopping: the sd_notify protocol."""

import logging
import os
import socket

log = logging.getLogger(__name__)


def notify(message: str) -> None:
    """Does nothing unless systemd started this process."""
    if not (address := os.environ.get("NOTIFY_SOCKET")):
        return
    if address.startswith("@"):  # Linux's abstract namespace
        address = "\0" + address[1:]
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            manager.sendto(message.encode(), socket.MSG_DONTWAIT, address)
    except OSError as error:
        log.warning("cannot reach systemd: %s", error)
