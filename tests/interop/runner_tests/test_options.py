"""Bad options are refused with their cause."""

import shlex
import unittest
from contextlib import redirect_stderr
from io import StringIO

from runner.options import parse_options
from runner.peer import Role

REFUSALS = {
    "--peers Go": "invalid choice: 'Go'",
    "--repetitions 0": "must be 1 or more",
    "--jobs 0": "--jobs must be 1 or more",
    "--timeout nan": "must be a positive number",
    "--outside JS sh sh": "JS is taken",
    "--outside Go sh sh --outside Go sh sh": "Go is taken",
    "--outside ../Go sh sh": "not letters and digits",
    "--outside Go sh ''": "does not start with a program",
    "--outside Go ./no-such-peer sh": "does not start with a program",
    "--outside Go sh 'sh \"'": "No closing quotation",
}


class Options(unittest.TestCase):
    def test_refusals(self) -> None:
        for line, cause in REFUSALS.items():
            with self.subTest(line), redirect_stderr(StringIO()) as stderr:
                self.assertRaises(SystemExit, parse_options, shlex.split(line))
                self.assertIn(cause, stderr.getvalue())

    def test_an_outside_peer(self) -> None:
        options = parse_options(["--peers", "Nim", "--outside", "JS-draft", "sh 'a b'", "sh c"])
        self.assertEqual(options.own_peers, ["Nim"])
        commands = options.outside_peers["JS-draft"].harness
        self.assertEqual([commands[role].words for role in Role], [["sh", "a b"], ["sh", "c"]])
