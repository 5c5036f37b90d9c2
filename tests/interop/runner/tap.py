"""A loopback relay that keeps the first bytes of each connection, and changes none."""

import select
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from threading import Thread

from .peer import Role
from .ports import LOOPBACK

KEPT_BYTES = 1 << 14
CHUNK_BYTES = 1 << 16
SILENCE_SECONDS = 120
# Long enough for a peer on a busy machine to send all that it can without an answer.
QUIET_SECONDS = 1.0


@dataclass
class Recording:
    """One connection. `before_answers` has what the dialer had sent before each held answer."""

    sent_by: dict[Role, bytearray] = field(default_factory=lambda: {r: bytearray() for r in Role})
    before_answers: list[bytes] = field(default_factory=list)

    def keep(self, role: Role, chunk: bytes) -> None:
        self.sent_by[role] += chunk[: KEPT_BYTES - len(self.sent_by[role])]


@contextmanager
def tapped(
    listener_port: int, recordings: list[Recording], connections: int, held_answers: int
) -> Iterator[int]:
    """Yields the port to dial in place of `listener_port`."""

    def accept() -> None:
        with suppress(OSError):
            for _ in range(connections):
                dialer = server.accept()[0]
                recordings.append(Recording())
                arguments = (dialer, listener_port, recordings[-1], held_answers)
                Thread(target=_relay, args=arguments, daemon=True).start()
        _hang_up(server)  # A dialer that retries is refused, and not left waiting.

    with socket.create_server((LOOPBACK, 0)) as server:
        Thread(target=accept, daemon=True).start()
        try:
            yield server.getsockname()[1]
        finally:
            _hang_up(server)  # Wakes an `accept` that nobody came to.


def _relay(dialer: socket.socket, port: int, recording: Recording, held_answers: int) -> None:
    # A broken connection is for the peers to report.
    with (
        suppress(OSError),
        dialer,
        socket.create_connection((LOOPBACK, port), SILENCE_SECONDS) as listener,
    ):
        dialer.settimeout(SILENCE_SECONDS)
        for _ in range(held_answers):
            _hold_answer(dialer, listener, recording)
        back = Thread(target=_copy, args=(listener, dialer, recording, Role.LISTENER), daemon=True)
        back.start()
        _copy(dialer, listener, recording, Role.DIALER)
        back.join()


def _hold_answer(dialer: socket.socket, listener: socket.socket, recording: Recording) -> None:
    """One round trip: the listener's bytes wait until both sides have spoken and fallen quiet."""
    answer = b""
    still_open = {dialer: Role.DIALER, listener: Role.LISTENER}
    while dialer in still_open:
        answered = (answer or listener not in still_open) and recording.sent_by[Role.DIALER]
        patience = QUIET_SECONDS if answered else SILENCE_SECONDS
        if not (readable := select.select(still_open, [], [], patience)[0]):
            break
        source = readable[0]
        chunk = _receive(source)
        recording.keep(still_open[source], chunk)
        if not chunk:
            del still_open[source]
        elif source is listener:
            answer += chunk
        else:
            with suppress(OSError):
                listener.sendall(chunk)
    recording.before_answers.append(bytes(recording.sent_by[Role.DIALER]))
    dialer.sendall(answer)


def _copy(source: socket.socket, sink: socket.socket, recording: Recording, role: Role) -> None:
    with suppress(OSError):
        while chunk := _receive(source):
            recording.keep(role, chunk)
            sink.sendall(chunk)
    _hang_up(sink, socket.SHUT_WR)


def _receive(source: socket.socket) -> bytes:
    try:
        return source.recv(CHUNK_BYTES)
    except OSError:
        return b""


def _hang_up(connection: socket.socket, how: int = socket.SHUT_RDWR) -> None:
    with suppress(OSError):
        connection.shutdown(how)
