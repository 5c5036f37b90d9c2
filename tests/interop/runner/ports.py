"""Ports for listeners, which take a while to start while other runs go on."""

import random
import socket
from contextlib import suppress
from itertools import cycle, islice

LOOPBACK = "127.0.0.1"
# Below those that Linux hands out by itself, so no other run's socket takes one meanwhile.
PORTS = range(20000, 32768)

_candidates = cycle(random.sample(PORTS, len(PORTS)))


def free_port() -> int:
    for port in islice(_candidates, len(PORTS)):
        with suppress(OSError), socket.create_server((LOOPBACK, port)):
            return port
    raise OSError(f"no port from {PORTS[0]} to {PORTS[-1]} is free")
