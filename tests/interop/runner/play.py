"""One listener against one dialer, within a deadline."""

import subprocess
import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from .peer import Peer, Role, with_port
from .process import Command, exit_status, spawned
from .tap import free_port, tapped
from .transcript import Run, Transcript, value_of
from .wire import parse_wire

POLL_SECONDS = 0.01
# A libp2p host goes on listening after a failed connection, so it is not waited for.
GRACE_SECONDS = 3
MAX_LOG_BYTES = 1 << 20


@dataclass(frozen=True)
class Player:
    """A peer under the harness contract or, with `host` set to its security, as a libp2p host."""

    peer: str
    host: str | None = None
    fault: str | None = None

    def __str__(self) -> str:
        mode = self.host or self.fault
        return f"{self.peer}({mode})" if mode else self.peer


Players = Mapping[Role, Player]


def play(players: Players, peers: Mapping[str, Peer], logs: Path, seconds: float) -> Run:
    logs.mkdir(parents=True)
    deadline = time.monotonic() + seconds
    port = free_port()
    statuses: dict[Role, int | None] = dict.fromkeys(Role)
    sent_by = {role: bytearray() for role in Role}

    with ExitStack() as stack:

        def start(role: Role, port: int, *arguments: str) -> subprocess.Popen[bytes]:
            command = _command(players[role], role, peers, port).plus(*arguments)
            stdout = stack.enter_context(_log(logs, role, "stdout").open("wb"))
            stderr = stack.enter_context(_log(logs, role, "stderr").open("wb"))
            return stack.enter_context(spawned(command, stdout, stderr))

        listener = start(Role.LISTENER, port)
        announced = _wait_until_ready(listener, _log(logs, Role.LISTENER, "stdout"), deadline)
        if announced is not None:
            arguments = []
            if players[Role.DIALER].host:
                port = stack.enter_context(tapped(port, sent_by))
                arguments = ["--peer", value_of("LOCAL", announced) or ""]
            dialer = start(Role.DIALER, port, *arguments)
            statuses[Role.DIALER] = exit_status(dialer, deadline - time.monotonic())
        if statuses[Role.DIALER] != 0:
            deadline = min(deadline, time.monotonic() + GRACE_SECONDS)
        statuses[Role.LISTENER] = exit_status(listener, deadline - time.monotonic())

    for role, sent in sent_by.items():
        if sent:
            _log(logs, role, "wire").write_bytes(sent)
    return {
        role: Transcript(
            players[role].peer,
            statuses[role],
            _read(_log(logs, role, "stdout")),
            _read(_log(logs, role, "stderr")),
            parse_wire(bytes(sent_by[role])),
        )
        for role in Role
    }


def _command(player: Player, role: Role, peers: Mapping[str, Peer], port: int) -> Command:
    peer = peers[player.peer]
    if player.host:
        return with_port(peer.host[role], port).plus("--host", player.host)
    command = with_port(peer.harness[role], port)
    return command.plus("--fault", player.fault) if player.fault else command


def _wait_until_ready(listener: subprocess.Popen[bytes], log: Path, deadline: float) -> str | None:
    """The listener's output so far, once it has said `READY`."""
    while time.monotonic() < deadline and listener.poll() is None:
        if value_of("READY", output := _read(log)) is not None:
            return output
        time.sleep(POLL_SECONDS)
    return None


def _log(logs: Path, role: Role, stream: str) -> Path:
    return logs / f"{role}.{stream}"


def _read(log: Path) -> str:
    if not log.exists():  # The dialer is not started without a listener.
        return ""
    with log.open("rb") as file:
        return file.read(MAX_LOG_BYTES).decode(errors="replace")
