"""A node with an ML-DSA key, against peers that co-sign and peers that know nothing of it."""

from collections.abc import Iterator
from functools import partial
from itertools import product

from .. import grade
from ..checks import Check, Problem, all_of
from ..controls import Control
from ..messages import COSIGNATURE_LEN, HYBRID_ID
from ..peer import Role
from ..player import Player, Trait
from .case import HOST_PEERS, Case, Section, facing
from .hosts import KNOWN, ONE_LINE, rule

OUR_KEY = Trait("key", ["--ml-dsa-seed", "22" * 32])
KNOWN_KEY = Trait("key", ["--ml-dsa-seed", "33" * 32])
PIN = rule("pin", "ml-dsa-65:6ce6169bbe7331f680ceb14ccc36e2062d8c605e23af83601373aeac816b583a")

KEYED = ONE_LINE.having(OUR_KEY)
SIGNER = Player("JS", host="hybrid").having(KNOWN, KNOWN_KEY)
REPLAYER = SIGNER.having(Trait("replay", ["--replay"]))


def cases() -> Iterator[Case]:
    for rust, role in product(["Rust", "Rust-pure"], Role):
        players = facing(role, Player(rust, host="hybrid").having(OUR_KEY, PIN), SIGNER)
        yield Case(Section.COSIGNATURE, players, partial(grade.pinned, role))
    for role in Role:
        yield from _unaware_peers(role)
    yield from _controls()


def _unaware_peers(ours: Role) -> Iterator[Case]:
    # The length shows that a hybrid handshake has the field, and that /noise has not.
    for peer in HOST_PEERS:
        players = facing(ours, KEYED, Player(peer, host="stock"))
        yield Case(Section.COSIGNATURE, players, partial(grade.fallback, ours))
    field_sent = partial(grade.extensions_sent, ours, HYBRID_ID, COSIGNATURE_LEN)
    players = facing(ours, KEYED, Player("Python", host="hybrid"))
    yield Case(Section.COSIGNATURE, players, all_of(grade.hybrid_hosts, field_sent))
    players = facing(ours, KEYED.having(Trait("bare", ["--set-up", "bare"])), Player("Nim"))
    yield Case(Section.COSIGNATURE, players, all_of(grade.harness, field_sent))


def _controls() -> Iterator[Case]:
    no_connection = [Check.TIME, Check.EXIT, Check.IDENTITY, Check.SECURITY, Check.PING, Check.BULK]
    for role in Role:
        reasons = [
            Problem(role, Check.EXIT, "does not verify"),
            Problem(role, Check.IDENTITY, "printed no PEER"),
        ]
        if role is Role.DIALER:
            # It refuses before message C.
            reasons.append(Problem(role, Check.MESSAGE_LENGTH, "too few handshake messages"))
        control = Control(partial(grade.pinned, role), reasons, [*no_connection, Check.COSIGNATURE])
        yield Case(Section.CONTROLS, facing(role, KEYED.having(PIN), REPLAYER), control)

    # The TypeScript peer's own verification can fail too.
    unverified = Problem(Role.LISTENER, Check.COSIGNATURE, "printed no COSIGNED")
    grader = all_of(grade.hybrid_hosts, partial(grade.cosigned, Role.DIALER))
    players = facing(Role.DIALER, REPLAYER, Player("JS", host="hybrid"))
    yield Case(Section.CONTROLS, players, Control(grader, [unverified]))
