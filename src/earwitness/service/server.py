"""Listening on a port."""

import errno
import os
import socket
from contextlib import suppress

import uvicorn
from starlette.types import ASGIApp

from earwitness.core.errors import InputError

_GRACE_SECONDS = 10


def listen(host: str, port: int) -> socket.socket:
    """Take the port here, since Uvicorn answers a busy one with a log line and an exit."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except (socket.gaierror, UnicodeError) as error:
        raise InputError(f"host {host!r}: no such address. Try 127.0.0.1.") from error
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(f"port {port}: it is in use. Choose another with --port.") from error
        raise InputError(
            f"{host}, port {port}: cannot listen there: {os.strerror(error.errno or 0)}. "
            "Choose another --host or --port."
        ) from error
    # Connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def server_of(app: ASGIApp) -> uvicorn.Server:
    return uvicorn.Server(
        uvicorn.Config(
            app,
            ws="none",
            log_level="warning",
            access_log=False,  # its lines would hold people's names, even after forget
            server_header=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
    )


def run(app: ASGIApp, listener: socket.socket) -> None:
    """Serve until interrupted."""
    with suppress(KeyboardInterrupt):
        server_of(app).run([listener])
