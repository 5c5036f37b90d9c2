"""The graders. Each yields a run's problems, and a run without any has passed."""

from collections.abc import Sequence

from .checks import (
    Check,
    Problem,
    Problems,
    connected,
    frame_length,
    hosts,
    negotiated,
    refused,
    said,
)
from .messages import (
    CLASSICAL_ID,
    COSIGNATURE_LEN,
    DOWNGRADE_FIELDS_LEN,
    HYBRID_ID,
    MESSAGE_A_LEN,
    MUXER_LIST_LEN,
    MUXER_NEGOTIATION_FRAMES,
    PAYLOAD_POSITION,
    TLS_ID,
    payload_message_len,
)
from .peer import Role, implementation_of
from .transcript import Run
from .wire import Wire


def harness(run: Run) -> Problems:
    yield from connected(run)
    for role in Role:
        greeting = f"hello from {implementation_of(run[role.other].peer)}"
        yield from said(run, role, Check.GREETING, "RECV", greeting)


def hybrid_hosts(run: Run) -> Problems:
    yield from hosts(run, HYBRID_ID)
    yield from negotiated(run, proposals=[HYBRID_ID], answers=[HYBRID_ID])
    yield from frame_length(run, Role.DIALER, 0, MESSAGE_A_LEN[HYBRID_ID])


def fallback(ours: Role, run: Run, declined_first: Sequence[str] = ()) -> Problems:
    """`ours` prefers the hybrid handshake, and has only /noise in common with the other side."""
    yield from hosts(run, CLASSICAL_ID)
    if ours is Role.DIALER:
        yield from negotiated(run, [HYBRID_ID, CLASSICAL_ID], ["na", CLASSICAL_ID])
    else:
        declined = ["na"] if declined_first else []
        yield from negotiated(run, [*declined_first, CLASSICAL_ID], [*declined, CLASSICAL_ID])
    # A stock host skips the downgrade fields in silence. Their length still shows on the wire.
    yield from extensions_sent(ours, CLASSICAL_ID, DOWNGRADE_FIELDS_LEN, run)


def signed_fallback(ours: Role, run: Run) -> Problems:
    """As `fallback`, with another side that signs its own list, and prints ours."""
    yield from fallback(ours, run)
    yield from said(run, ours.other, Check.PROTOCOL_LIST, "LISTED", f"{HYBRID_ID} {CLASSICAL_ID}")


def hybrid_required(ours: Role, run: Run) -> Problems:
    if ours is Role.DIALER:
        yield from refused(run, ours, "does not speak the hybrid protocol")
        yield from negotiated(run, [HYBRID_ID], ["na"])
    else:
        # No id is agreed on, so libp2p reports this itself and the crate's upgrade never starts.
        yield from refused(run, ours, "Multistream select failed")
        yield from negotiated(run, [CLASSICAL_ID], ["na"])


def downgrade_refused(ours: Role, run: Run) -> Problems:
    """The other side signs that it prefers the hybrid handshake, yet /noise was negotiated."""
    yield from refused(run, ours, "protocol downgrade")


def extensions_sent(role: Role, security: str, extensions_len: int, run: Run) -> Problems:
    expected = payload_message_len(role, security, extensions_len)
    yield from frame_length(run, role, PAYLOAD_POSITION[role], expected)


def transport(ours: Role, security: str, run: Run) -> Problems:
    """`ours` is on `Config::transport`, which lists its muxer in both handshakes."""
    yield from hosts(run, security)
    yield from agreed_on(security, run)
    downgrade_fields = DOWNGRADE_FIELDS_LEN if security == CLASSICAL_ID else 0
    yield from extensions_sent(ours, security, MUXER_LIST_LEN + downgrade_fields, run)


def agreed_on(security: str, run: Run) -> Problems:
    for role, side in run.items():
        if side.wire.negotiation[-1:] != [security]:
            detail = f"sent {side.wire.negotiation}, which does not end in {security}"
            yield Problem(role, Check.NEGOTIATION, detail)


def first_flights(expected: Sequence[Wire], run: Run) -> Problems:
    """What the dialer sent on each of its connections before it heard anything."""
    wires = [*run[Role.DIALER].abandoned, run[Role.DIALER].wire]
    if len(wires) != len(expected):
        yield Problem(Role.DIALER, Check.CONNECTIONS, f"{len(wires)}, not {len(expected)}")
        return
    for wire, flight in zip(wires, expected, strict=True):
        sent = wire.before_answers[0] if wire.before_answers else "nothing"
        if sent != flight:
            yield Problem(Role.DIALER, Check.FIRST_FLIGHT, f"sent {sent}, not {flight}")


def cosigned(signer: Role, run: Run) -> Problems:
    """The other side has verified a co-signature, by the key that `signer` says it has."""
    yield from said(run, signer.other, Check.COSIGNATURE, "COSIGNED", run[signer].said("KEY"))


def pinned(ours: Role, run: Run) -> Problems:
    """Both sides co-sign, and a rule of `ours` vouches for the other's key."""
    yield from hybrid_hosts(run)
    yield from said(run, ours, Check.COSIGNATURE, "PINNED", "true")
    for role in Role:
        yield from cosigned(role, run)
        yield from extensions_sent(role, HYBRID_ID, COSIGNATURE_LEN, run)


def muxer_inlined(run: Run) -> Problems:
    for role, side in run.items():
        first = _after_handshake(role, side.wire)[:1]
        if not first:
            yield Problem(role, Check.MUXER, "sent nothing after the handshake")
        elif first[0] in (frames[0] for frames in MUXER_NEGOTIATION_FRAMES):
            yield Problem(role, Check.MUXER, "negotiated the muxer")


def muxer_negotiated(run: Run) -> Problems:
    # A dialer that does not wait may put more in the same frame. A listener never does.
    if not _negotiation_frames(Role.LISTENER, run[Role.LISTENER].wire):
        yield Problem(Role.LISTENER, Check.MUXER, "did not negotiate the muxer")


def muxer_chosen(js: Role, muxer: str, run: Run) -> Problems:
    """The ping and the transfer show that the other side has started the same one."""
    yield from hosts(run, CLASSICAL_ID)
    yield from said(run, js, Check.MUXER, "MUXER", muxer)


def round_trips(expected: int, run: Run) -> Problems:
    """How many answers the dialer waited for before its first frame of the muxer's own."""
    for answers, sent in enumerate(run[Role.DIALER].wire.before_answers):
        if len(_after_handshake(Role.DIALER, sent)) > _negotiation_frames(Role.DIALER, sent):
            if answers != expected:
                yield Problem(Role.DIALER, Check.ROUND_TRIPS, f"{answers}, not {expected}")
            return
    yield Problem(Role.DIALER, Check.ROUND_TRIPS, f"more than {expected}")


def over_websocket(run: Run) -> Problems:
    for role, side in run.items():
        if not side.wire.websocket:
            yield Problem(role, Check.WEBSOCKET, "sent no HTTP upgrade")


def kubo_reports_inlining(kubo: Role, inlined: bool, run: Run) -> Problems:
    yield from said(run, kubo, Check.MUXER, "INLINED_MUXER", str(inlined).lower())


def tls_chosen(ours: Role, run: Run) -> Problems:
    """The crate's observer hears nothing of a TLS connection, so only the other side reports it."""
    yield from hosts(run, TLS_ID, reported_by=[ours.other])
    if ours is Role.DIALER:
        yield from negotiated(run, [HYBRID_ID, TLS_ID], ["na", TLS_ID])
    else:
        yield from negotiated(run, [TLS_ID], [TLS_ID])


def _after_handshake(role: Role, wire: Wire) -> list[int]:
    return wire.frame_lengths[PAYLOAD_POSITION[role] + 1 :]


def _negotiation_frames(role: Role, wire: Wire) -> int:
    """How many of the frames after the handshake negotiate the muxer."""
    sent = _after_handshake(role, wire)
    return sum(len(frames) for frames in MUXER_NEGOTIATION_FRAMES if sent[: len(frames)] == frames)
