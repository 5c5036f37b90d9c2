"""The handshake as a py-libp2p security transport."""

from collections.abc import Sequence
from functools import partial

import trio
from libp2p.abc import IRawConnection, ISecureConn, ISecureTransport
from libp2p.crypto.keys import KeyPair
from libp2p.io.abc import EncryptedMsgReadWriter
from libp2p.peer.id import ID
from libp2p.security.noise.io import NoisePacketReadWriter
from libp2p.security.secure_session import SecureSession

from .faults import Fault
from .handshake import Ciphers, Initiator, Responder
from .identity import VerifiedPeer, sign_payload, verify_payload
from .symmetric import TAG_LEN, NoiseError

MAX_PLAINTEXT_LEN = 0xFFFF - TAG_LEN


class _EncryptedFrames(EncryptedMsgReadWriter):
    def __init__(self, conn: IRawConnection, ciphers: Ciphers) -> None:
        super().__init__(conn)
        self._frames = NoisePacketReadWriter(conn)
        self._ciphers = ciphers
        # Several streams write at once, and frames must leave in the order of their nonces.
        self._writing = trio.Lock()

    def encrypt(self, data: bytes) -> bytes:
        return self._ciphers.send.encrypt(data)

    def decrypt(self, data: bytes) -> bytes:
        return self._ciphers.receive.decrypt("a transport frame", data)

    async def read_msg(self) -> bytes:
        return self.decrypt(await self._frames.read_msg())

    async def write_msg(self, msg: bytes) -> None:
        async with self._writing:
            for start in range(0, len(msg), MAX_PLAINTEXT_LEN):
                await self._frames.write_msg(self.encrypt(msg[start : start + MAX_PLAINTEXT_LEN]))

    async def close(self) -> None:
        await self._frames.close()


class HandshakeTransport(ISecureTransport):
    """The hybrid handshake, or `/noise` with the downgrade fields.

    It verifies the other side's signed list and records it. Judging it is left to the runner.
    """

    def __init__(
        self,
        keys: KeyPair,
        *,
        hybrid: bool = True,
        signed_protocols: Sequence[str] = (),
        fault: Fault | None = None,
    ) -> None:
        self._keys = keys
        self._hybrid = hybrid
        self._fault = fault
        self._make_payload = partial(sign_payload, keys, signed_protocols)
        self.remote_protocols: list[str] = []

    async def secure_inbound(self, conn: IRawConnection) -> ISecureConn:
        frames = NoisePacketReadWriter(conn)
        responder = Responder(hybrid=self._hybrid, fault=self._fault)
        responder.read_a(await frames.read_msg())
        await frames.write_msg(responder.write_b(self._make_payload))
        remote = verify_payload(responder.read_c(await frames.read_msg()))
        return self._session(conn, remote, responder.ciphers(), is_initiator=False)

    async def secure_outbound(self, conn: IRawConnection, peer_id: ID | None) -> ISecureConn:
        """`peer_id` is `None` under the harness contract, whose dialer knows only a port."""
        frames = NoisePacketReadWriter(conn)
        initiator = Initiator(hybrid=self._hybrid, fault=self._fault)
        await frames.write_msg(initiator.write_a())
        remote = verify_payload(initiator.read_b(await frames.read_msg()))
        if peer_id is not None and peer_id != ID.from_pubkey(remote.key):
            raise NoiseError(f"dialed {peer_id} but reached {ID.from_pubkey(remote.key)}")
        await frames.write_msg(initiator.write_c(self._make_payload))
        return self._session(conn, remote, initiator.ciphers(), is_initiator=True)

    def _session(
        self, conn: IRawConnection, remote: VerifiedPeer, ciphers: Ciphers, *, is_initiator: bool
    ) -> ISecureConn:
        self.remote_protocols = remote.listed_protocols
        return SecureSession(
            local_peer=ID.from_pubkey(self._keys.public_key),
            local_private_key=self._keys.private_key,
            remote_peer=ID.from_pubkey(remote.key),
            remote_permanent_pubkey=remote.key,
            is_initiator=is_initiator,
            conn=_EncryptedFrames(conn, ciphers),
        )
