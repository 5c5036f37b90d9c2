"""The command line of `run`."""

import argparse
import math
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .cases import HARNESS_PEERS, OWN_PEERS
from .peer import PORT_PLACEHOLDER, Peer, Role
from .process import Command

PEER_NAME = re.compile(r"[A-Za-z0-9]+(-[A-Za-z0-9]+)*")


@dataclass(frozen=True)
class Options:
    own_peers: Sequence[str]
    outside_peers: Mapping[str, Peer]
    repetitions: int
    seconds: float
    only: str
    jobs: int


def parse_options(words: Sequence[str] | None = None) -> Options:
    parser = _parser()
    arguments = parser.parse_args(words)
    for option in ("repetitions", "jobs"):
        if (count := getattr(arguments, option)) < 1:
            parser.error(f"--{option} must be 1 or more, not {count}")
    if not 0 < arguments.timeout < math.inf:
        parser.error(f"--timeout must be a positive number of seconds, not {arguments.timeout}")

    outside: dict[str, Peer] = {}
    for name, listen, dial in arguments.outside:
        if not PEER_NAME.fullmatch(name):
            parser.error(f"--outside: {name!r} is not letters and digits, joined by hyphens")
        if name in OWN_PEERS or name in outside:
            parser.error(f"--outside: {name} is taken; add a suffix, as in {name}-draft")
        try:
            outside[name] = Peer({Role.LISTENER: _command(listen), Role.DIALER: _command(dial)})
        except ValueError as error:
            parser.error(f"--outside {name}: {error}")

    own = [name for name in OWN_PEERS if name in arguments.peers]
    return Options(
        own, outside, arguments.repetitions, arguments.timeout, arguments.only, arguments.jobs
    )


def _command(text: str) -> Command:
    words = shlex.split(text)
    if not words or shutil.which(words[0]) is None:
        raise ValueError(f"{text!r} does not start with a program that can be run")
    return Command(words)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description="Runs the interop suite, after installing what is missing into target/interop."
    )
    parser.add_argument(
        "--peers",
        nargs="+",
        choices=OWN_PEERS,
        default=HARNESS_PEERS,
        metavar="NAME",
        help=f"use only these of {', '.join(OWN_PEERS)} (default: all but Kubo)",
    )
    parser.add_argument(
        "--only",
        default="",
        metavar="TEXT",
        help="play only the runs that have this in their section or name",
    )
    parser.add_argument(
        "--repetitions",
        type=int,
        default=3,
        metavar="N",
        help="runs of each pairing in the matrix (default: %(default)s)",
    )
    parser.add_argument(
        "--jobs",
        type=int,
        default=1,
        metavar="N",
        help="runs to play at a time (default: %(default)s)",
    )
    parser.add_argument(
        "--timeout",
        type=float,
        default=60,
        metavar="SECONDS",
        help="the limit for one run (default: %(default)s)",
    )
    parser.add_argument(
        "--outside",
        nargs=3,
        action="append",
        default=[],
        metavar=("NAME", "LISTEN", "DIAL"),
        help="add a peer to the matrix. It greets as NAME up to the first hyphen. The port replaces"
        f" {PORT_PLACEHOLDER} in its two commands, or else is their last argument",
    )
    return parser
