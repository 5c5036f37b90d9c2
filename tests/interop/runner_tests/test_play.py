"""A run ends on time, and takes its processes with it."""

import time
import unittest
from pathlib import Path
from tempfile import TemporaryDirectory

from runner.peer import Peer, Role
from runner.play import play
from runner.player import Player
from runner.process import Command
from runner.transcript import Run

LIMIT_SECONDS = 1


def play_scripts(listener: str, dialer: str) -> Run:
    scripts = {Role.LISTENER: listener, Role.DIALER: dialer}
    peer = Peer({role: Command(["sh", "-c", script]) for role, script in scripts.items()})
    with TemporaryDirectory() as directory:
        players = dict.fromkeys(Role, Player("Shell"))
        return play(players, {"Shell": peer}, Path(directory) / "logs", LIMIT_SECONDS)


def has_ended(process_id: str) -> bool:
    for _ in range(100):
        try:
            if "zombie" in Path("/proc", process_id, "status").read_text():
                return True
        except (FileNotFoundError, ProcessLookupError):
            return True
        time.sleep(0.05)
    return False


class Play(unittest.TestCase):
    def test_peers_that_hang_are_killed_with_their_children(self) -> None:
        hang = "sleep 60 & echo CHILD $!; echo READY; wait"
        started = time.monotonic()
        run = play_scripts(hang, hang)
        self.assertLess(time.monotonic() - started, 30)
        for side in run.values():
            self.assertIsNone(side.status)
            self.assertTrue(has_ended(side.said("CHILD") or "self"))

    def test_no_dialer_starts_without_a_listener(self) -> None:
        run = play_scripts("echo ERROR no socket >&2; exit 1", "echo LOCAL started")
        self.assertEqual((run[Role.LISTENER].status, run[Role.LISTENER].error), (1, "no socket"))
        self.assertEqual(run[Role.DIALER].stdout, "")

    def test_the_port_is_filled_in_or_added(self) -> None:
        run = play_scripts("echo READY {port}; sleep 0.3", "echo PORT $0")
        self.assertRegex(run[Role.DIALER].said("PORT") or "", r"^\d+$")
        self.assertEqual(run[Role.DIALER].said("PORT"), run[Role.LISTENER].said("READY"))
