"""`Config::transport`: its first flights, and the muxer inside the handshake."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

from .. import grade
from ..checks import Check, Grader, Problem, all_of
from ..controls import Control
from ..messages import CLASSICAL_ID, HYBRID_ID, MESSAGE_A_LEN
from ..peer import Role
from ..player import Player, Trait
from ..wire import Wire
from .case import HOST_PEERS, Case, Section, facing
from .hosts import KNOWN, ON_TRANSPORT, ONE_LINE, rule

ASKS = Wire([HYBRID_ID], [])
GUESSES_HYBRID = Wire([HYBRID_ID], [MESSAGE_A_LEN[HYBRID_ID]])
GUESSES_CLASSICAL = Wire([HYBRID_ID, CLASSICAL_ID], [MESSAGE_A_LEN[CLASSICAL_ID]])

SECURITY_WITH = {"hybrid": HYBRID_ID, "stock": CLASSICAL_ID}
MUXER_IDS = {"yamux": "/yamux/1.0.0", "mplex": "/mplex/6.7.0"}
STOCK_JS = Player("JS", host="stock")
LISTING_JS = Player("JS", host="hybrid").having(Trait("muxer list", ["--inline-muxer"]))


def cases() -> Iterator[Case]:
    for peer in HOST_PEERS:
        yield from _first_flights(peer)
        for host in SECURITY_WITH:
            dialer = Player(peer, host=host)
            players = facing(Role.LISTENER, ON_TRANSPORT, dialer)
            yield Case(Section.TRANSPORT, players, _connects(Role.LISTENER, dialer))
    yield from _muxer()
    yield from _muxer_orders()
    yield from _controls()


def _connects(ours: Role, other: Player) -> Grader:
    sends_list = (other.peer, other.host) == ("JS", "stock") or other == LISTING_JS
    muxer = grade.muxer_inlined if sends_list else grade.muxer_negotiated
    return all_of(partial(grade.transport, ours, SECURITY_WITH[other.host or ""]), muxer)


def _first_flights(peer: str) -> Iterator[Case]:
    hybrid, stock = (Player(peer, host=host).having(KNOWN) for host in SECURITY_WITH)
    yield _dials(ON_TRANSPORT, hybrid, [ASKS])
    yield _dials(ON_TRANSPORT, stock, [ASKS])
    yield _dials(ON_TRANSPORT.having(rule("hybrid rule", "hybrid")), hybrid, [GUESSES_HYBRID])
    yield _dials(replace(ON_TRANSPORT, met=hybrid), hybrid, [GUESSES_HYBRID])
    yield _dials(replace(ON_TRANSPORT, met=stock), stock, [GUESSES_CLASSICAL])
    # The peer has rolled back, or upgraded, since it was met.
    yield _dials(replace(ON_TRANSPORT, met=hybrid), stock, [GUESSES_HYBRID, GUESSES_CLASSICAL])
    yield _dials(replace(ON_TRANSPORT, met=stock), hybrid, [GUESSES_CLASSICAL, GUESSES_HYBRID])


def _dials(dialer: Player, listener: Player, flights: Sequence[Wire]) -> Case:
    grader = all_of(_connects(Role.DIALER, listener), partial(grade.first_flights, flights))
    return Case(Section.TRANSPORT, facing(Role.DIALER, dialer, listener), grader, held_answers=1)


def _muxer() -> Iterator[Case]:
    for role in Role:
        players = facing(role, ON_TRANSPORT, LISTING_JS)
        yield Case(Section.MUXER, players, _connects(role, LISTING_JS))
    one_line = all_of(partial(grade.fallback, Role.LISTENER), grade.muxer_negotiated)
    yield counting_round_trips(Section.MUXER, STOCK_JS, ONE_LINE, one_line, 3)
    inlined = _connects(Role.LISTENER, STOCK_JS)
    yield counting_round_trips(Section.MUXER, STOCK_JS, ON_TRANSPORT, inlined, 2)


def _muxer_orders() -> Iterator[Case]:
    """Both sides have both muxers, and the dialer's first must run."""
    first = {name: Trait(f"{name} first", ["--first-muxer", name]) for name in MUXER_IDS}
    for role, ours, theirs in product(Role, first, first):
        players = facing(role, ON_TRANSPORT.having(first[ours]), STOCK_JS.having(first[theirs]))
        expected = MUXER_IDS[ours if role is Role.DIALER else theirs]
        yield Case(Section.MUXER, players, partial(grade.muxer_chosen, role.other, expected))


def counting_round_trips(
    section: Section, dialer: Player, listener: Player, grader: Grader, round_trips: int
) -> Case:
    grader = all_of(grader, partial(grade.round_trips, round_trips))
    players = facing(Role.DIALER, dialer, listener)
    return Case(section, players, grader, held_answers=round_trips + 1)


def _controls() -> Iterator[Case]:
    """The one-line set-up, graded as if it were the transport."""
    waits = Problem(Role.DIALER, Check.FIRST_FLIGHT, f"sent {ASKS}")
    control = Control(partial(grade.first_flights, [GUESSES_CLASSICAL]), [waits])
    players = facing(Role.DIALER, replace(ONE_LINE, met=STOCK_JS), STOCK_JS)
    yield Case(Section.CONTROLS, players, control, held_answers=1)

    reasons = [Problem(role, Check.MUXER, "negotiated the muxer") for role in Role]
    reasons.append(Problem(Role.DIALER, Check.ROUND_TRIPS, "3, not 2"))
    control = Control(all_of(grade.muxer_inlined, partial(grade.round_trips, 2)), reasons)
    yield Case(Section.CONTROLS, facing(Role.DIALER, STOCK_JS, ONE_LINE), control, held_answers=4)
