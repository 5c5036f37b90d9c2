"""Noise §5.1 and §5.2, for ChaChaPoly and SHA-256."""

import hashlib

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

HASH_LEN = 32
TAG_LEN = 16


class NoiseError(Exception):
    """The other side sent something that the protocol does not allow."""


class CipherState:
    def __init__(self, key: bytes) -> None:
        self._aead = ChaCha20Poly1305(key)
        self._counter = 0

    def encrypt(self, plaintext: bytes, associated: bytes = b"") -> bytes:
        return self._aead.encrypt(self._next_nonce(), plaintext, associated)

    def decrypt(self, what: str, ciphertext: bytes, associated: bytes = b"") -> bytes:
        try:
            return self._aead.decrypt(self._next_nonce(), ciphertext, associated)
        except InvalidTag:
            raise NoiseError(f"{what} failed authentication") from None

    def _next_nonce(self) -> bytes:
        nonce = bytes(4) + self._counter.to_bytes(8, "little")
        self._counter += 1
        return nonce


class SymmetricState:
    def __init__(self, suite_name: bytes) -> None:
        fits = len(suite_name) <= HASH_LEN
        self.hash = suite_name.ljust(HASH_LEN, b"\0") if fits else _sha256(suite_name)
        self._chaining_key = self.hash
        self._cipher: CipherState | None = None
        self.mix_hash(b"")  # An empty prologue is hashed too.

    def mix_hash(self, data: bytes) -> None:
        self.hash = _sha256(self.hash + data)

    def mix_key(self, secret: bytes) -> None:
        self._chaining_key, key = self._derive_pair(secret)
        self._cipher = CipherState(key)

    def encrypt_and_hash(self, plaintext: bytes) -> bytes:
        sent = self._cipher.encrypt(plaintext, self.hash) if self._cipher else plaintext
        self.mix_hash(sent)
        return sent

    def decrypt_and_hash(self, what: str, received: bytes) -> bytes:
        plaintext = self._cipher.decrypt(what, received, self.hash) if self._cipher else received
        self.mix_hash(received)
        return plaintext

    def split(self) -> tuple[CipherState, CipherState]:
        first, second = self._derive_pair(b"")
        return CipherState(first), CipherState(second)

    def _derive_pair(self, secret: bytes) -> tuple[bytes, bytes]:
        output = HKDF(SHA256(), 2 * HASH_LEN, salt=self._chaining_key, info=b"").derive(secret)
        return output[:HASH_LEN], output[HASH_LEN:]


def _sha256(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()
