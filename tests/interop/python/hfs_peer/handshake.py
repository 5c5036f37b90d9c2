"""The XXhfs pattern, and XX as the same pattern without `e1` and `ekem1`. No I/O."""

from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from kyber_py.ml_kem import ML_KEM_768

from .faults import Fault
from .symmetric import TAG_LEN, CipherState, NoiseError, SymmetricState

HYBRID_NAME = b"Noise_XXhfs_25519+MLKEM768_ChaChaPoly_SHA256"
OLD_HYBRID_NAME = b"Noise_XXhfs_25519+ML-KEM-768_ChaChaPoly_SHA256"
CLASSICAL_NAME = b"Noise_XX_25519_ChaChaPoly_SHA256"

DH_LEN = 32
KEM_KEY_LEN = 1184
KEM_CIPHERTEXT_LEN = 1088

# Takes the local static key and the hash that the payload will be encrypted under.
PayloadMaker = Callable[[bytes, bytes], bytes]


@dataclass(frozen=True)
class RemotePayload:
    payload: bytes
    static_key: bytes
    hash: bytes


@dataclass(frozen=True)
class Ciphers:
    send: CipherState
    receive: CipherState


class _Message:
    """A received handshake message, consumed from the front."""

    def __init__(self, letter: str, data: bytes) -> None:
        self.name = f"message {letter}"
        self._unread = BytesIO(data)

    def take(self, length: int) -> bytes:
        taken = self._unread.read(length)
        if len(taken) < length:
            raise NoiseError(f"{self.name} is too short")
        return taken

    def rest(self) -> bytes:
        return self._unread.read()


class _Party:
    """The tokens that both roles process."""

    def __init__(self, *, hybrid: bool, fault: Fault | None) -> None:
        hybrid_name = OLD_HYBRID_NAME if fault is Fault.OLD_SUITE_NAME else HYBRID_NAME
        self._state = SymmetricState(hybrid_name if hybrid else CLASSICAL_NAME)
        self._hybrid = hybrid
        self._fault = fault
        self._static = X25519PrivateKey.generate()
        self._ephemeral = X25519PrivateKey.generate()
        self._remote_ephemeral = b""

    def _write_ephemeral(self) -> bytes:
        public = self._ephemeral.public_key().public_bytes_raw()
        self._state.mix_hash(public)
        return public

    def _read_ephemeral(self, message: _Message) -> None:
        self._remote_ephemeral = message.take(DH_LEN)
        self._state.mix_hash(self._remote_ephemeral)

    def _mix_dh(self, local: X25519PrivateKey, remote: bytes) -> None:
        self._state.mix_key(local.exchange(X25519PublicKey.from_public_bytes(remote)))

    def _write_identity(self, make_payload: PayloadMaker) -> bytes:
        """`s`, its DH with the remote ephemeral key, and the payload."""
        public = self._static.public_key().public_bytes_raw()
        sealed = self._state.encrypt_and_hash(public)
        self._mix_dh(self._static, self._remote_ephemeral)
        return sealed + self._state.encrypt_and_hash(make_payload(public, self._state.hash))

    def _read_identity(self, message: _Message) -> RemotePayload:
        static_key = self._state.decrypt_and_hash(message.name, message.take(DH_LEN + TAG_LEN))
        self._mix_dh(self._ephemeral, static_key)
        payload_hash = self._state.hash
        payload = self._state.decrypt_and_hash(message.name, message.rest())
        return RemotePayload(payload, static_key, payload_hash)

    def _split(self) -> tuple[CipherState, CipherState]:
        first, second = self._state.split()
        return (second, first) if self._fault is Fault.SWAPPED_CIPHERS else (first, second)


class Initiator(_Party):
    _decapsulation_key: bytes

    def write_a(self) -> bytes:
        message = self._write_ephemeral()
        if self._hybrid:
            encapsulation_key, self._decapsulation_key = ML_KEM_768.keygen()
            message += self._state.encrypt_and_hash(encapsulation_key)
        return message + self._state.encrypt_and_hash(b"")

    def read_b(self, data: bytes) -> RemotePayload:
        message = _Message("B", data)
        self._read_ephemeral(message)
        self._mix_dh(self._ephemeral, self._remote_ephemeral)
        if self._hybrid:
            sealed = message.take(KEM_CIPHERTEXT_LEN + TAG_LEN)
            ciphertext = self._state.decrypt_and_hash(message.name, sealed)
            self._state.mix_key(ML_KEM_768.decaps(self._decapsulation_key, ciphertext))
        return self._read_identity(message)

    def write_c(self, make_payload: PayloadMaker) -> bytes:
        return self._write_identity(make_payload)

    def ciphers(self) -> Ciphers:
        first, second = self._split()
        return Ciphers(send=first, receive=second)


class Responder(_Party):
    _encapsulation_key: bytes

    def read_a(self, data: bytes) -> None:
        message = _Message("A", data)
        self._read_ephemeral(message)
        if self._hybrid:
            unsealed = message.take(KEM_KEY_LEN)
            self._encapsulation_key = self._state.decrypt_and_hash(message.name, unsealed)
        self._state.decrypt_and_hash(message.name, message.rest())

    def write_b(self, make_payload: PayloadMaker) -> bytes:
        message = self._write_ephemeral()
        self._mix_dh(self._ephemeral, self._remote_ephemeral)
        if self._hybrid:
            message += self._write_kem_ciphertext()
        return message + self._write_identity(make_payload)

    def read_c(self, data: bytes) -> RemotePayload:
        return self._read_identity(_Message("C", data))

    def ciphers(self) -> Ciphers:
        first, second = self._split()
        return Ciphers(send=second, receive=first)

    def _write_kem_ciphertext(self) -> bytes:
        secret, ciphertext = ML_KEM_768.encaps(self._encapsulation_key)
        if self._fault is Fault.EARLY_MIX_KEY:
            self._state.mix_key(secret)
            return self._state.encrypt_and_hash(ciphertext)
        sealed = self._state.encrypt_and_hash(ciphertext)
        self._state.mix_key(secret)
        return sealed
