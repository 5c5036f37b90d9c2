"""The libp2p handshake payload, with the signed protocol list of the downgrade check."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet
from libp2p.crypto.keys import KeyPair, PublicKey
from libp2p.crypto.serialization import deserialize_public_key
from libp2p.utils.varint import encode_varint_prefixed

from .handshake import RemotePayload
from .symmetric import NoiseError

STATIC_KEY_PREFIX = b"noise-libp2p-static-key:"
TRANSCRIPT_PREFIX = b"noise-libp2p-transcript:"

IDENTITY_KEY, IDENTITY_SIG, EXTENSIONS = 1, 2, 4
SECURITY_PROTOCOLS, TRANSCRIPT_SIG, UNSIGNED_PROTOCOLS = 4, 5, 20466
LENGTH_DELIMITED = 2


@dataclass(frozen=True)
class VerifiedPeer:
    key: PublicKey
    listed_protocols: list[str]


def sign_payload(
    keys: KeyPair, protocols: Sequence[str], static_key: bytes, handshake_hash: bytes
) -> bytes:
    payload = _field(IDENTITY_KEY, keys.public_key.serialize())
    payload += _field(IDENTITY_SIG, keys.private_key.sign(STATIC_KEY_PREFIX + static_key))
    if not protocols:
        return payload
    ids = [protocol.encode() for protocol in protocols]
    extensions = b"".join(_field(SECURITY_PROTOCOLS, protocol) for protocol in ids)
    extensions += _field(TRANSCRIPT_SIG, keys.private_key.sign(_transcript(handshake_hash, ids)))
    return payload + _field(EXTENSIONS, extensions)


def verify_payload(remote: RemotePayload) -> VerifiedPeer:
    fields = _parse(remote.payload)
    key = deserialize_public_key(_last(fields[IDENTITY_KEY]))
    if not key.verify(STATIC_KEY_PREFIX + remote.static_key, _last(fields[IDENTITY_SIG])):
        raise NoiseError("identity_sig is not valid")
    extensions = _parse(_last(fields[EXTENSIONS]))
    ids, signature = extensions[SECURITY_PROTOCOLS], _last(extensions[TRANSCRIPT_SIG])
    if bool(ids) != bool(signature):
        raise NoiseError("security_protocols and transcript_sig must come together")
    if ids and not key.verify(_transcript(remote.hash, ids), signature):
        raise NoiseError("transcript_sig is not valid")
    listed = ids or extensions[UNSIGNED_PROTOCOLS]
    return VerifiedPeer(key, [protocol.decode() for protocol in listed])


def _transcript(handshake_hash: bytes, ids: Sequence[bytes]) -> bytes:
    listed = b"".join(len(protocol).to_bytes(2, "big") + protocol for protocol in ids)
    return TRANSCRIPT_PREFIX + handshake_hash + listed


def _field(number: int, value: bytes) -> bytes:
    return bytes([number << 3 | LENGTH_DELIMITED]) + encode_varint_prefixed(value)


def _parse(message: bytes) -> defaultdict[int, list[bytes]]:
    # py-libp2p's schema lacks the downgrade fields. To `Empty`, every field is an unknown one.
    fields: defaultdict[int, list[bytes]] = defaultdict(list)
    unknown = UnknownFieldSet(Empty.FromString(message))
    for index in range(len(unknown)):
        field = unknown[index]
        if field.wire_type == LENGTH_DELIMITED:
            fields[field.field_number].append(field.data)
    return fields


def _last(values: list[bytes]) -> bytes:
    return values[-1] if values else b""
