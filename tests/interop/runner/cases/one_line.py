"""The harness matrix, and hosts with the one-line set-up."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

from .. import grade
from ..checks import Check, Problem
from ..controls import Control
from ..messages import CLASSICAL_ID
from ..peer import Role
from ..player import Player
from .case import HARNESS_PEERS, HOST_PEERS, PUBLISHED_PEERS, Case, Section, facing


def matrix(outside_peers: Sequence[str], repetitions: int) -> Iterator[Case]:
    for listener, dialer in product([*HARNESS_PEERS, *outside_peers], repeat=2):
        if listener in outside_peers or dialer in outside_peers:
            section = Section.OUTSIDE
        elif listener in PUBLISHED_PEERS and dialer in PUBLISHED_PEERS:
            section = Section.PUBLISHED
        else:
            section = Section.PURE
        players = facing(Role.LISTENER, Player(listener), Player(dialer))
        for repetition in range(1, repetitions + 1):
            yield Case(section, players, grade.harness, repetition)


def full_stack() -> Iterator[Case]:
    for rust, other, role in product(["Rust", "Rust-pure"], HOST_PEERS, Role):
        players = facing(role, Player(rust, host="hybrid"), Player(other, host="hybrid"))
        yield Case(Section.FULL_STACK, players, grade.hybrid_hosts)


def fallback() -> Iterator[Case]:
    meetings = [
        ("hybrid", "stock", grade.fallback),
        ("hybrid", "signed", grade.signed_fallback),
        ("hybrid-only", "stock", grade.hybrid_required),
        ("hybrid", "stripped", grade.downgrade_refused),
    ]
    for (ours, theirs, grader), other, role in product(meetings, HOST_PEERS, Role):
        players = facing(role, Player("Rust", host=ours), Player(other, host=theirs))
        yield Case(Section.FALLBACK, players, partial(grader, role))


def controls() -> Iterator[Case]:
    bad_tag = Problem(Role.DIALER, Check.EXIT, "failed authentication")
    no_handshake = Problem(Role.DIALER, Check.IDENTITY, "printed no PEER")
    at_message_b = Control(
        grade.harness, [bad_tag, no_handshake], [Check.EXIT, Check.IDENTITY, Check.GREETING]
    )
    # Identity is not among the consequences: the handshake itself has to succeed.
    at_first_frame = Control(grade.harness, [bad_tag], [Check.EXIT, Check.GREETING])
    for role in Role:
        wrong_id = Control(grade.harness, [Problem(role.other, Check.IDENTITY, "PEER is")])
        yield _faulty("old-suite-name", role, at_message_b)
        yield _faulty("false-peer-id", role, wrong_id)
        yield _faulty("swapped-ciphers", role, at_first_frame)
    # Only a listener encrypts the KEM ciphertext.
    yield _faulty("early-mix-key", Role.LISTENER, at_message_b)
    yield from _host_controls()


def _faulty(fault: str, role: Role, control: Control) -> Case:
    players = facing(role, Player("Python", fault=fault), Player("Rust"))
    return Case(Section.CONTROLS, players, control)


def _host_controls() -> Iterator[Case]:
    stock = Player("Python", host="stock")

    not_hybrid = [Problem(role, Check.SECURITY, f"is '{CLASSICAL_ID}'") for role in Role]
    control = Control(grade.hybrid_hosts, not_hybrid, [Check.NEGOTIATION, Check.MESSAGE_LENGTH])
    players = facing(Role.LISTENER, stock, Player("Rust", host="hybrid"))
    yield Case(Section.CONTROLS, players, control)

    # A stock host in the crate's place falls back as well, but sends no downgrade fields.
    no_fields = Problem(Role.LISTENER, Check.MESSAGE_LENGTH, "200 bytes, not")
    control = Control(partial(grade.fallback, Role.LISTENER), [no_fields])
    yield Case(Section.CONTROLS, facing(Role.LISTENER, stock, stock), control)
