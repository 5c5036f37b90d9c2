"""The protocol ids, and the lengths by which encrypted messages are known on the wire."""

from .peer import Role
from .wire import MULTISTREAM_ID

HYBRID_ID = "/noise-mlkem768-hfs/0.2.0"
CLASSICAL_ID = "/noise"
TLS_ID = "/tls/1.0.0"
YAMUX_ID = "/yamux/1.0.0"

TAG_LEN = 16
MESSAGE_A_LEN = {HYBRID_ID: 1216, CLASSICAL_ID: 32}
# A side's payload is in message B or C. This is its place among that side's frames.
PAYLOAD_POSITION = {Role.LISTENER: 0, Role.DIALER: 1}
LEN_WITHOUT_PAYLOAD = {
    Role.LISTENER: {HYBRID_ID: 1200, CLASSICAL_ID: 96},
    Role.DIALER: {HYBRID_ID: 64, CLASSICAL_ID: 64},
}


def _field_len(number: int, value_len: int) -> int:
    """A length-delimited protobuf field: two varints, then the value."""
    return sum(-(-each.bit_length() // 7) for each in (number << 3, value_len)) + value_len


# Identities are Ed25519.
IDENTITY_LEN = _field_len(1, 36) + _field_len(2, 64)
MUXER_LIST_LEN = _field_len(2, len(YAMUX_ID))
DOWNGRADE_FIELDS_LEN = _field_len(20466, len(HYBRID_ID)) + _field_len(20466, len(CLASSICAL_ID))
COSIGNATURE_LEN = _field_len(20465, 1952 + 3309)

# The header and the id, in two frames or in one. No first frame of yamux has 20 or 34 bytes: it is
# made of 12-byte headers, and of a stream's own multistream header with or without a whole id.
_HEADER_LEN, _PROPOSAL_LEN = (1 + len(line) + 1 for line in (MULTISTREAM_ID, YAMUX_ID))
MUXER_NEGOTIATION_FRAMES = [
    [_HEADER_LEN + TAG_LEN, _PROPOSAL_LEN + TAG_LEN],
    [_HEADER_LEN + _PROPOSAL_LEN + TAG_LEN],
]


def payload_message_len(role: Role, security: str, extensions_len: int) -> int:
    return LEN_WITHOUT_PAYLOAD[role][security] + IDENTITY_LEN + _field_len(4, extensions_len)
