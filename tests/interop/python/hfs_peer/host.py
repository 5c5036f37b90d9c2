"""The host contract: a stock py-libp2p host with yamux, ping and a bulk transfer."""

import hashlib
import os
from contextlib import suppress
from enum import StrEnum

import trio
from libp2p import create_yamux_muxer_option, new_host
from libp2p.abc import INetStream, ISecureTransport
from libp2p.crypto import ed25519, x25519
from libp2p.crypto.keys import KeyPair
from libp2p.custom_types import TProtocol
from libp2p.host.ping import PingService
from libp2p.network.stream.exceptions import StreamError
from libp2p.peer.id import ID
from libp2p.peer.peerinfo import PeerInfo
from libp2p.security.noise.transport import Transport as StockNoise
from libp2p.stream_muxer.yamux.yamux import Yamux
from multiaddr.multiaddr import Multiaddr

from .output import say
from .transport import HandshakeTransport

HYBRID_ID = TProtocol("/noise-mlkem768-hfs/0.2.0")
CLASSICAL_ID = TProtocol("/noise")
BULK_ID = TProtocol("/interop-bulk/1.0.0")
BULK_LEN = 10 << 20
CHUNK_LEN = 128 << 10


class Security(StrEnum):
    HYBRID = "hybrid"
    STOCK = "stock"
    SIGNED = "signed"
    STRIPPED = "stripped"


class Host:
    def __init__(self, security: Security, identity_seed: bytes | None) -> None:
        keys = ed25519.create_new_key_pair(identity_seed)
        self._transports = _transports(security, keys)
        self._host = new_host(
            key_pair=keys, sec_opt=self._transports, muxer_opt=create_yamux_muxer_option()
        )
        say("LOCAL", self._host.get_id())

    async def listen(self, port: int) -> None:
        hand_over, incoming = trio.open_memory_channel[INetStream](1)

        async def on_bulk_stream(stream: INetStream) -> None:
            # The host would log a handler's error and go on, so the transfer runs outside it.
            await hand_over.send(stream)
            await trio.sleep_forever()

        self._host.set_stream_handler(BULK_ID, on_bulk_stream)
        async with self._host.run([_loopback(port)]):
            say("READY", port)
            stream = await incoming.receive()
            self._describe_connection(stream)
            await _receive_bulk(stream)
            await _send_bulk(stream)
            # The dialer hangs up once it has read everything.
            with suppress(StreamError):
                await stream.read(1)

    async def dial(self, port: int, peer: ID) -> None:
        async with self._host.run([]):
            await self._host.connect(PeerInfo(peer, [_loopback(port)]))
            (milliseconds,) = await PingService(self._host).ping(peer)
            say("PING", milliseconds)
            stream = await self._host.new_stream(peer, [BULK_ID])
            self._describe_connection(stream)
            await _send_bulk(stream)
            await _receive_bulk(stream)

    def _describe_connection(self, stream: INetStream) -> None:
        muxer = stream.muxed_conn
        if not isinstance(muxer, Yamux):
            raise TypeError(f"expected yamux, got {type(muxer).__name__}")
        say("PEER", muxer.secured_conn.get_remote_peer())
        protocol = vars(muxer.secured_conn)["negotiated_security_protocol"]
        say("SECURITY", protocol)
        transport = self._transports[protocol]
        if isinstance(transport, HandshakeTransport) and transport.remote_protocols:
            say("LISTED", " ".join(transport.remote_protocols))


def _transports(security: Security, keys: KeyPair) -> dict[TProtocol, ISecureTransport]:
    """In order of preference."""
    stock = StockNoise(keys, noise_privkey=x25519.create_new_key_pair().private_key)
    if security is Security.HYBRID:
        return {HYBRID_ID: HandshakeTransport(keys), CLASSICAL_ID: stock}
    if security is Security.STOCK:
        return {CLASSICAL_ID: stock}
    signed = [HYBRID_ID, CLASSICAL_ID] if security is Security.STRIPPED else [CLASSICAL_ID]
    return {CLASSICAL_ID: HandshakeTransport(keys, hybrid=False, signed_protocols=signed)}


def _loopback(port: int) -> Multiaddr:
    return Multiaddr(f"/ip4/127.0.0.1/tcp/{port}")


async def _send_bulk(stream: INetStream) -> None:
    data = os.urandom(BULK_LEN)
    for start in range(0, BULK_LEN, CHUNK_LEN):
        await stream.write(data[start : start + CHUNK_LEN])
    say("SENT", _summary(data))


async def _receive_bulk(stream: INetStream) -> None:
    data = bytearray()
    while len(data) < BULK_LEN:
        chunk = await stream.read(min(CHUNK_LEN, BULK_LEN - len(data)))
        if not chunk:
            raise EOFError(f"the bulk stream ended after {len(data)} bytes")
        data += chunk
    say("RECV", _summary(bytes(data)))


def _summary(data: bytes) -> str:
    return f"{len(data)} {hashlib.sha256(data).hexdigest()}"
