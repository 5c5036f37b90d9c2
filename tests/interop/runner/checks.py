"""What the graders are made of: problems, and the checks that several of them share."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby

from .peer import Role
from .transcript import Run

BULK_SUMMARY = re.compile(rf"{10 << 20} [0-9a-f]{{64}}")


class Check(StrEnum):
    TIME = "time"
    EXIT = "exit"
    IDENTITY = "identity"
    GREETING = "greeting"
    SECURITY = "security"
    PING = "ping"
    BULK = "bulk"
    NEGOTIATION = "negotiation"
    MESSAGE_LENGTH = "message length"
    PROTOCOL_LIST = "protocol list"
    REFUSAL = "refusal"
    FIRST_FLIGHT = "first flight"
    CONNECTIONS = "connections"
    COSIGNATURE = "co-signature"
    MUXER = "muxer"
    ROUND_TRIPS = "round trips"
    WEBSOCKET = "WebSocket"
    CONTROL = "control"


@dataclass(frozen=True)
class Problem:
    role: Role
    check: Check
    detail: str

    def __str__(self) -> str:
        return f"{self.role}, {self.check}: {self.detail}"


Problems = Iterator[Problem]
Grader = Callable[[Run], Problems]


def all_of(*graders: Grader) -> Grader:
    return lambda run: (problem for grader in graders for problem in grader(run))


def connected(run: Run) -> Problems:
    for role, side in run.items():
        if side.status is None:
            yield Problem(role, Check.TIME, "did not finish")
        elif side.status != 0:
            yield Problem(role, Check.EXIT, f"status {side.status}: {side.error}")
        elif side.said("INTEROP_OK") is None:
            yield Problem(role, Check.EXIT, "printed no INTEROP_OK")
    for role in Role:
        yield from said(run, role, Check.IDENTITY, "PEER", run[role.other].said("LOCAL"))


def hosts(run: Run, security: str, reported_by: Collection[Role] = tuple(Role)) -> Problems:
    yield from connected(run)
    if run[Role.DIALER].said("PING") is None:
        yield Problem(Role.DIALER, Check.PING, "printed no PING")
    for role in reported_by:
        yield from said(run, role, Check.SECURITY, "SECURITY", security)
    for role in Role:
        sent = run[role.other].said("SENT") or ""
        if BULK_SUMMARY.fullmatch(sent):
            yield from said(run, role, Check.BULK, "RECV", sent)
        else:
            yield Problem(role.other, Check.BULK, f"SENT is '{sent}', not 10 MiB and its hash")


def refused(run: Run, role: Role, cause: str) -> Problems:
    side = run[role]
    if side.status != 1 or cause not in side.error:
        found = f"status {side.status} and '{side.error}'"
        yield Problem(role, Check.REFUSAL, f"{found}, not status 1 and '{cause}'")
    for each in Role:
        if run[each].said("PEER") is not None:
            yield Problem(each, Check.REFUSAL, "got a connection")


def said(run: Run, role: Role, check: Check, keyword: str, expected: str | None) -> Problems:
    value = run[role].said(keyword)
    if not value:
        yield Problem(role, check, f"printed no {keyword}")
    elif value != expected:
        yield Problem(role, check, f"{keyword} is '{value}', not '{expected}'")


def negotiated(run: Run, proposals: Sequence[str], answers: Sequence[str]) -> Problems:
    for role, expected in ((Role.DIALER, proposals), (Role.LISTENER, answers)):
        # A dialer with one id sends message A unasked, which js-libp2p answers with another `na`.
        sent = [line for line, _repeats in groupby(run[role].wire.negotiation)]
        if sent != expected:
            yield Problem(role, Check.NEGOTIATION, f"sent {sent}, not {expected}")


def frame_length(run: Run, role: Role, position: int, expected: int) -> Problems:
    lengths = run[role].wire.frame_lengths
    if position >= len(lengths):
        yield Problem(role, Check.MESSAGE_LENGTH, "sent too few handshake messages")
    elif lengths[position] != expected:
        yield Problem(role, Check.MESSAGE_LENGTH, f"{lengths[position]} bytes, not {expected}")
