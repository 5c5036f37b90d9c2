"""The command line."""

import argparse
import sys

import trio
from libp2p.peer.id import ID

from . import harness
from .faults import Fault
from .host import Host, Security
from .output import say, say_error

DEADLINE_SECONDS = 120


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="hfs_peer")
    parser.add_argument("role", choices=["listen", "dial"])
    parser.add_argument("port", type=int)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--fault", type=Fault, choices=list(Fault), help="make this mistake")
    mode.add_argument("--host", type=Security, choices=list(Security), help="run a libp2p host")
    parser.add_argument("--peer", type=ID.from_base58, help="the peer id that a host dials")
    parser.add_argument("--identity-seed", type=bytes.fromhex, help="a host's Ed25519 seed, in hex")
    arguments = parser.parse_args()
    if not 0 < arguments.port <= 0xFFFF:
        parser.error(f"the port must be from 1 to 65535, not {arguments.port}")
    if arguments.host and arguments.role == "dial" and arguments.peer is None:
        parser.error("a host needs --peer to dial")
    return arguments


async def play(arguments: argparse.Namespace) -> None:
    with trio.fail_after(DEADLINE_SECONDS):
        if arguments.host is None:
            role = harness.listen if arguments.role == "listen" else harness.dial
            await role(arguments.port, arguments.fault)
        elif arguments.role == "listen":
            await Host(arguments.host, arguments.identity_seed).listen(arguments.port)
        else:
            await Host(arguments.host, arguments.identity_seed).dial(arguments.port, arguments.peer)


def main() -> int:
    try:
        trio.run(play, parse_arguments())
    except Exception as error:
        say_error(error)
        return 1
    say("INTEROP_OK")
    return 0


if __name__ == "__main__":
    sys.exit(main())
