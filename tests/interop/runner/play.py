"""One listener against one dialer, within a deadline."""

import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from .peer import Peer, Role
from .player import Player, Players
from .ports import free_port
from .process import Command, exit_status, spawned
from .tap import Recording, tapped
from .transcript import Run, Transcript, value_of
from .wire import parse_wire

POLL_SECONDS = 0.01
# A libp2p host goes on listening after a failed connection, so it is not waited for.
GRACE_SECONDS = 3
MAX_LOG_BYTES = 1 << 20


def play(
    players: Players, peers: Mapping[str, Peer], logs: Path, seconds: float, held_answers: int = 0
) -> Run:
    """The relay holds back the first `held_answers` of each connection, to tell flights apart."""
    logs.mkdir(parents=True)
    deadline = time.monotonic() + seconds
    statuses: dict[Role, int | None] = dict.fromkeys(Role)
    recordings: list[Recording] = []
    met = players[Role.DIALER].met

    with ExitStack() as stack:

        def start(name: str, command: Command) -> subprocess.Popen[bytes]:
            stdout = stack.enter_context(_log(logs, name, "stdout").open("wb"))
            stderr = stack.enter_context(_log(logs, name, "stderr").open("wb"))
            return stack.enter_context(spawned(command, stdout, stderr))

        def listen(name: str, player: Player) -> tuple[subprocess.Popen[bytes], int, str | None]:
            port = free_port()
            process = start(name, player.command(Role.LISTENER, peers, port))
            return process, port, _wait_until_ready(process, _log(logs, name, "stdout"), deadline)

        listener, port, announced = listen(Role.LISTENER, players[Role.LISTENER])
        if announced is not None:
            arguments = []
            if players[Role.DIALER].host:
                arguments += ["--peer", value_of("LOCAL", announced) or ""]
            if met:
                met_at = port if met == players[Role.LISTENER] else listen("earlier", met)[1]
                arguments += ["--met", str(met_at)]
            if any(player.host for player in players.values()):
                # Only a dialer that has met the peer may guess wrong, and connect again.
                port = stack.enter_context(tapped(port, recordings, 2 if met else 1, held_answers))
            command = players[Role.DIALER].command(Role.DIALER, peers, port)
            dialer = start(Role.DIALER, command.plus(*arguments))
            statuses[Role.DIALER] = exit_status(dialer, deadline - time.monotonic())
        if statuses[Role.DIALER] != 0:
            deadline = min(deadline, time.monotonic() + GRACE_SECONDS)
        statuses[Role.LISTENER] = exit_status(listener, deadline - time.monotonic())

    _save(recordings, logs)
    return {
        role: _transcript(role, players[role], statuses[role], recordings, logs) for role in Role
    }


def _save(recordings: Sequence[Recording], logs: Path) -> None:
    for number, recording in enumerate(recordings, 1):
        suffix = "wire" if number == len(recordings) else f"abandoned-{number}.wire"
        for role, sent in recording.sent_by.items():
            _log(logs, role, suffix).write_bytes(sent)


def _transcript(
    role: Role, player: Player, status: int | None, recordings: Sequence[Recording], logs: Path
) -> Transcript:
    *abandoned, wire = [
        parse_wire(bytes(each.sent_by[role]), each.before_answers if role is Role.DIALER else ())
        for each in recordings or [Recording()]
    ]
    stdout, stderr = (_read(_log(logs, role, stream)) for stream in ("stdout", "stderr"))
    return Transcript(player.peer, status, stdout, stderr, wire, abandoned)


def _wait_until_ready(listener: subprocess.Popen[bytes], log: Path, deadline: float) -> str | None:
    """The listener's output so far, once it has said `READY`."""
    while time.monotonic() < deadline and listener.poll() is None:
        if value_of("READY", output := _read(log)) is not None:
            return output
        time.sleep(POLL_SECONDS)
    return None


def _log(logs: Path, name: str, stream: str) -> Path:
    return logs / f"{name}.{stream}"


def _read(log: Path) -> str:
    if not log.exists():  # The dialer is not started without a listener.
        return ""
    with log.open("rb") as file:
        return file.read(MAX_LOG_BYTES).decode(errors="replace")
