"""The harness contract: the handshake straight on TCP, then one greeting each way."""

from contextlib import suppress

import trio
from libp2p.abc import ISecureConn
from libp2p.crypto.ed25519 import create_new_key_pair
from libp2p.io.trio import TrioTCPStream
from libp2p.network.connection.raw_connection import RawConnection
from libp2p.peer.id import ID

from .faults import Fault
from .output import say
from .transport import HandshakeTransport

LOOPBACK = "127.0.0.1"
GREETING = "hello from Python"
MAX_GREETING_LEN = 1024
CLOSE_WAIT_SECONDS = 5


async def listen(port: int, fault: Fault | None) -> None:
    transport = _announce_identity(fault)
    (listener,) = await trio.open_tcp_listeners(port, host=LOOPBACK)
    async with listener:
        say("READY", listener.socket.getsockname()[1])
        socket = await listener.accept()
    async with socket:
        conn = await transport.secure_inbound(RawConnection(TrioTCPStream(socket), False))
        say("PEER", conn.get_remote_peer())
        await _send_greeting(conn)
        await _receive_greeting(conn)


async def dial(port: int, fault: Fault | None) -> None:
    transport = _announce_identity(fault)
    async with await trio.open_tcp_stream(LOOPBACK, port) as socket:
        conn = await transport.secure_outbound(RawConnection(TrioTCPStream(socket), True), None)
        say("PEER", conn.get_remote_peer())
        await _receive_greeting(conn)
        await _send_greeting(conn)
        with trio.move_on_after(CLOSE_WAIT_SECONDS), suppress(trio.BrokenResourceError):
            await socket.receive_some()


def _announce_identity(fault: Fault | None) -> HandshakeTransport:
    keys = create_new_key_pair()
    claimed = create_new_key_pair() if fault is Fault.FALSE_PEER_ID else keys
    say("LOCAL", ID.from_pubkey(claimed.public_key))
    return HandshakeTransport(keys, fault=fault)


async def _send_greeting(conn: ISecureConn) -> None:
    await conn.write(f"{GREETING}\n".encode())
    say("SENT", GREETING)


async def _receive_greeting(conn: ISecureConn) -> None:
    line = b""
    while not line.endswith(b"\n"):
        if len(line) == MAX_GREETING_LEN:
            raise ValueError(f"no newline in the first {MAX_GREETING_LEN} bytes of the greeting")
        line += await conn.read(1)
    say("RECV", line[:-1].decode(errors="replace"))
