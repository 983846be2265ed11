"""Runs the installed command, and ends it if it touches the network."""

import os
import sys
from importlib.metadata import entry_points


def forbid_sockets(event, _):
    if event in ("socket.connect", "socket.getaddrinfo"):
        print(f"not offline: {event}", file=sys.stderr, flush=True)
        os._exit(3)


sys.addaudithook(forbid_sockets)
[command] = entry_points(group="console_scripts", name="earwitness")
sys.exit(command.load()())
