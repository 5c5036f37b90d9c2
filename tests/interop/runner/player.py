"""A peer, set up for one run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from .peer import Peer, Role, with_port
from .process import Command


@dataclass(frozen=True)
class Trait:
    """Options of a host, and what they are called in the name of a run."""

    name: str
    options: Sequence[str]


@dataclass(frozen=True)
class Player:
    """A peer under the harness contract or, with `host` set to its security, as a libp2p host.

    A dialer first pings the listener that it has `met`, past the relay. That is this run's own
    listener, or another process with the same identity.
    """

    peer: str
    host: str | None = None
    fault: str | None = None
    traits: Sequence[Trait] = ()
    met: "Player | None" = None

    def __str__(self) -> str:
        modes = [self.host, self.fault, *(trait.name for trait in self.traits)]
        if self.met:
            modes.append(f"met it as {self.met.host}")
        described = ", ".join(filter(None, modes))
        return f"{self.peer}({described})" if described else self.peer

    def having(self, *traits: Trait) -> Self:
        return replace(self, traits=(*self.traits, *traits))

    def command(self, role: Role, peers: Mapping[str, Peer], port: int) -> Command:
        peer = peers[self.peer]
        if self.host:
            options = (option for trait in self.traits for option in trait.options)
            return with_port(peer.host[role], port).plus("--host", self.host, *options)
        command = with_port(peer.harness[role], port)
        return command.plus("--fault", self.fault) if self.fault else command


Players = Mapping[Role, Player]
