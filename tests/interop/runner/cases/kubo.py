"""go-libp2p, as Kubo. It has TLS and /noise, prefers TLS, and lists its muxers."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from .. import grade
from ..checks import Check, Grader, Problem, all_of
from ..controls import Control
from ..messages import CLASSICAL_ID, TLS_ID
from ..peer import Role
from ..player import Player, Trait
from .case import Case, Section, facing
from .hosts import ON_TRANSPORT, ONE_LINE
from .transport import ASKS, GUESSES_CLASSICAL, counting_round_trips

KUBO = Player("Kubo", host="stock")
WEBSOCKET = Trait("WebSocket", ["--websocket"])
BESIDE_TLS = ONE_LINE.having(Trait("beside TLS", ["--set-up", "beside-tls"]))


def cases() -> Iterator[Case]:
    yield from _over_tcp()
    for role in Role:
        for ours, grader in ((ONE_LINE, _negotiates(role)), (ON_TRANSPORT, _inlines(role))):
            players = facing(role, ours.having(WEBSOCKET), KUBO.having(WEBSOCKET))
            yield Case(Section.KUBO, players, all_of(grader, grade.over_websocket))
        yield Case(Section.KUBO, facing(role, BESIDE_TLS, KUBO), partial(grade.tls_chosen, role))
    yield from _controls()


def _negotiates(ours: Role) -> Grader:
    return all_of(
        partial(grade.fallback, ours, declined_first=[TLS_ID]),
        grade.muxer_negotiated,
        partial(grade.kubo_reports_inlining, ours.other, False),
    )


def _inlines(ours: Role) -> Grader:
    return all_of(
        partial(grade.transport, ours, CLASSICAL_ID),
        grade.muxer_inlined,
        partial(grade.kubo_reports_inlining, ours.other, True),
    )


def _over_tcp() -> Iterator[Case]:
    # One of Kubo's round trips goes to its proposal of TLS.
    yield counting_round_trips(Section.KUBO, KUBO, ONE_LINE, _negotiates(Role.LISTENER), 4)
    yield counting_round_trips(Section.KUBO, KUBO, ON_TRANSPORT, _inlines(Role.LISTENER), 3)
    yield Case(Section.KUBO, facing(Role.DIALER, ONE_LINE, KUBO), _negotiates(Role.DIALER))
    for met, flight in ((None, ASKS), (KUBO, GUESSES_CLASSICAL)):
        players = facing(Role.DIALER, replace(ON_TRANSPORT, met=met), KUBO)
        grader = all_of(_inlines(Role.DIALER), partial(grade.first_flights, [flight]))
        yield Case(Section.KUBO, players, grader, held_answers=1)


def _controls() -> Iterator[Case]:
    not_inlined = [
        Problem(Role.DIALER, Check.MUXER, "INLINED_MUXER is 'false'"),
        *(Problem(role, Check.MUXER, "negotiated the muxer") for role in Role),
    ]
    control = Control(_inlines(Role.LISTENER), not_inlined, [Check.MESSAGE_LENGTH])
    yield Case(Section.CONTROLS, facing(Role.LISTENER, ONE_LINE, KUBO), control)

    not_tls = Problem(Role.LISTENER, Check.SECURITY, f"is '{CLASSICAL_ID}'")
    control = Control(partial(grade.tls_chosen, Role.DIALER), [not_tls], [Check.NEGOTIATION])
    yield Case(Section.CONTROLS, facing(Role.DIALER, ONE_LINE, KUBO), control)
