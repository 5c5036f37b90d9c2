"""One run of the suite: who plays, and who grades."""

from dataclasses import dataclass
from enum import StrEnum

from ..checks import Grader
from ..peer import Role
from ..player import Player, Players

PUBLISHED_PEERS = ["Rust", "JS", "Python", "Nim"]
HARNESS_PEERS = [*PUBLISHED_PEERS, "Rust-pure"]
HOST_PEERS = ["JS", "Python"]
OWN_PEERS = [*HARNESS_PEERS, "Kubo"]


class Section(StrEnum):
    PUBLISHED = "published matrix"
    PURE = "pure-Rust back end"
    OUTSIDE = "outside peers"
    FULL_STACK = "full stack"
    FALLBACK = "fallback"
    TRANSPORT = "transport"
    MUXER = "inlined muxer"
    COSIGNATURE = "co-signature"
    KUBO = "go-libp2p"
    CONTROLS = "negative controls"


@dataclass(frozen=True)
class Case:
    section: Section
    players: Players
    grader: Grader
    repetition: int = 1
    held_answers: int = 0

    @property
    def name(self) -> str:
        listener, dialer = self.players[Role.LISTENER], self.players[Role.DIALER]
        return f"{dialer} dials {listener} #{self.repetition}"

    @property
    def title(self) -> str:
        return f"{self.section}: {self.name}"

    @property
    def peers(self) -> set[str]:
        return {player.peer for player in self.players.values()}


def facing(role: Role, player: Player, opponent: Player) -> Players:
    return {role: player, role.other: opponent}
