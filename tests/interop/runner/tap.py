"""A loopback relay that keeps the first bytes of one connection, and changes none."""

import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from threading import Thread

from .peer import Role

LOOPBACK = "127.0.0.1"
KEPT_BYTES = 4096
CHUNK_BYTES = 1 << 16
SILENCE_SECONDS = 120


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as server:
        return int(server.getsockname()[1])


@contextmanager
def tapped(listener_port: int, sent_by: Mapping[Role, bytearray]) -> Iterator[int]:
    """Yields the port to dial in place of `listener_port`."""
    with socket.create_server((LOOPBACK, 0)) as server:
        Thread(target=_relay, args=(server, listener_port, sent_by), daemon=True).start()
        try:
            yield server.getsockname()[1]
        finally:
            _hang_up(server)  # Wakes an `accept` that nobody came to.


def _relay(server: socket.socket, listener_port: int, sent_by: Mapping[Role, bytearray]) -> None:
    # A broken connection is for the peers to report.
    with suppress(OSError), server.accept()[0] as dialer:
        _hang_up(server)  # A dialer that retries is refused, and not left waiting.
        with socket.create_connection((LOOPBACK, listener_port), SILENCE_SECONDS) as listener:
            dialer.settimeout(SILENCE_SECONDS)
            back = Thread(
                target=_copy, args=(listener, dialer, sent_by[Role.LISTENER]), daemon=True
            )
            back.start()
            _copy(dialer, listener, sent_by[Role.DIALER])
            back.join()


def _copy(source: socket.socket, sink: socket.socket, kept: bytearray) -> None:
    with suppress(OSError):
        while chunk := source.recv(CHUNK_BYTES):
            kept += chunk[: KEPT_BYTES - len(kept)]
            sink.sendall(chunk)
    _hang_up(sink, socket.SHUT_WR)


def _hang_up(connection: socket.socket, how: int = socket.SHUT_RDWR) -> None:
    with suppress(OSError):
        connection.shutdown(how)
