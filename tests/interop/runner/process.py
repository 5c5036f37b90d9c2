"""Child processes that cannot outlive their purpose."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Self

_running: set[subprocess.Popen[bytes]] = set()


@dataclass(frozen=True)
class Command:
    words: Sequence[str | Path]
    environment: Mapping[str, str] = field(default_factory=dict)
    directory: Path | None = None

    def plus(self, *words: str | Path) -> Self:
        return type(self)([*self.words, *words], self.environment, self.directory)


@contextmanager
def spawned(
    command: Command, stdout: IO[bytes] | None, stderr: IO[bytes] | None
) -> Iterator[subprocess.Popen[bytes]]:
    """Starts a process group, and kills all of it on the way out."""
    child = subprocess.Popen(
        command.words,
        env={**os.environ, **command.environment},
        cwd=command.directory,
        stdin=subprocess.DEVNULL,
        stdout=stdout,
        stderr=stderr,
        start_new_session=True,
    )
    _running.add(child)
    try:
        yield child
    finally:
        _running.remove(child)
        _kill_group(child)
        child.wait()


def _kill_group(child: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)


def exit_status(child: subprocess.Popen[bytes], seconds: float) -> int | None:
    """`None` if the child is still running after `seconds`."""
    try:
        return child.wait(max(seconds, 0))
    except subprocess.TimeoutExpired:
        return None


def unwind_on_signals() -> None:
    """Children have groups of their own, and may belong to threads that a signal never reaches."""

    def unwind(received: int, _frame: object) -> None:
        for child in _running.copy():
            _kill_group(child)
        sys.exit(128 + received)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, unwind)
