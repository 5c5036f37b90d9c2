"""The graders. Each yields a run's problems, and a run without any has passed."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby

from .peer import Role, implementation_of
from .transcript import Run

HYBRID_ID = "/noise-mlkem768-hfs/0.2.0"
CLASSICAL_ID = "/noise"
BULK_SUMMARY = re.compile(rf"{10 << 20} [0-9a-f]{{64}}")
HYBRID_MESSAGE_A_LEN = 1216

# Each protobuf field here has two bytes before its value. Identities are Ed25519.
IDENTITY_LEN = (2 + 36) + (2 + 64)
DOWNGRADE_FIELDS_LEN = 2 + (2 + len(HYBRID_ID)) + (2 + len(CLASSICAL_ID)) + (2 + 64)
# The place among a side's frames of its /noise message B or C, and its length without a payload.
PAYLOAD_MESSAGE = {Role.LISTENER: (0, 96), Role.DIALER: (1, 64)}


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
    SIGNED_LIST = "signed list"
    REFUSAL = "refusal"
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


def harness(run: Run) -> Problems:
    yield from _connected(run)
    for role in Role:
        greeting = f"hello from {implementation_of(run[role.other].peer)}"
        yield from _said(run, role, Check.GREETING, "RECV", greeting)


def hybrid_hosts(run: Run) -> Problems:
    yield from _hosts(run, HYBRID_ID)
    yield from _negotiated(run, proposals=[HYBRID_ID], answers=[HYBRID_ID])
    yield from _frame_length(run, Role.DIALER, 0, HYBRID_MESSAGE_A_LEN)


def fallback(ours: Role, run: Run) -> Problems:
    """`ours` prefers the hybrid handshake, and the other side has only /noise."""
    yield from _hosts(run, CLASSICAL_ID)
    if ours is Role.DIALER:
        yield from _negotiated(run, [HYBRID_ID, CLASSICAL_ID], ["na", CLASSICAL_ID])
    else:
        yield from _negotiated(run, [CLASSICAL_ID], [CLASSICAL_ID])
    # A stock host skips the downgrade fields in silence. Their length still shows on the wire.
    position, overhead = PAYLOAD_MESSAGE[ours]
    yield from _frame_length(run, ours, position, overhead + IDENTITY_LEN + DOWNGRADE_FIELDS_LEN)


def signed_fallback(ours: Role, run: Run) -> Problems:
    """As `fallback`, with another side that verifies the downgrade fields and prints them."""
    yield from fallback(ours, run)
    yield from _said(run, ours.other, Check.SIGNED_LIST, "SIGNED", f"{HYBRID_ID} {CLASSICAL_ID}")


def hybrid_required(ours: Role, run: Run) -> Problems:
    if ours is Role.DIALER:
        yield from _refused(run, ours, "does not speak the hybrid protocol")
        yield from _negotiated(run, [HYBRID_ID], ["na"])
    else:
        # No id is agreed on, so libp2p reports this itself and the crate's upgrade never starts.
        yield from _refused(run, ours, "Multistream select failed")
        yield from _negotiated(run, [CLASSICAL_ID], ["na"])


def downgrade_refused(ours: Role, run: Run) -> Problems:
    """The other side signs that it prefers the hybrid handshake, yet /noise was negotiated."""
    yield from _refused(run, ours, "protocol downgrade")


def _connected(run: Run) -> Problems:
    for role, side in run.items():
        if side.status is None:
            yield Problem(role, Check.TIME, "did not finish")
        elif side.status != 0:
            yield Problem(role, Check.EXIT, f"status {side.status}: {side.error}")
        elif side.said("INTEROP_OK") is None:
            yield Problem(role, Check.EXIT, "printed no INTEROP_OK")
    for role in Role:
        yield from _said(run, role, Check.IDENTITY, "PEER", run[role.other].said("LOCAL"))


def _hosts(run: Run, security: str) -> Problems:
    yield from _connected(run)
    if run[Role.DIALER].said("PING") is None:
        yield Problem(Role.DIALER, Check.PING, "printed no PING")
    for role in Role:
        yield from _said(run, role, Check.SECURITY, "SECURITY", security)
        sent = run[role.other].said("SENT") or ""
        if BULK_SUMMARY.fullmatch(sent):
            yield from _said(run, role, Check.BULK, "RECV", sent)
        else:
            yield Problem(role.other, Check.BULK, f"SENT is '{sent}', not 10 MiB and its hash")


def _refused(run: Run, role: Role, cause: str) -> Problems:
    side = run[role]
    if side.status != 1 or cause not in side.error:
        found = f"status {side.status} and '{side.error}'"
        yield Problem(role, Check.REFUSAL, f"{found}, not status 1 and '{cause}'")
    for each in Role:
        if run[each].said("PEER") is not None:
            yield Problem(each, Check.REFUSAL, "got a connection")


def _said(run: Run, role: Role, check: Check, keyword: str, expected: str | None) -> Problems:
    said = run[role].said(keyword)
    if not said:
        yield Problem(role, check, f"printed no {keyword}")
    elif said != expected:
        yield Problem(role, check, f"{keyword} is '{said}', not '{expected}'")


def _negotiated(run: Run, proposals: Sequence[str], answers: Sequence[str]) -> Problems:
    for role, expected in ((Role.DIALER, proposals), (Role.LISTENER, answers)):
        # A dialer with one id sends message A unasked, which js-libp2p answers with another `na`.
        sent = [line for line, _repeats in groupby(run[role].wire.negotiation)]
        if sent != expected:
            yield Problem(role, Check.NEGOTIATION, f"sent {sent}, not {expected}")


def _frame_length(run: Run, role: Role, position: int, expected: int) -> Problems:
    lengths = run[role].wire.frame_lengths
    if position >= len(lengths):
        yield Problem(role, Check.MESSAGE_LENGTH, "sent too few handshake messages")
    elif lengths[position] != expected:
        yield Problem(role, Check.MESSAGE_LENGTH, f"{lengths[position]} bytes, not {expected}")
