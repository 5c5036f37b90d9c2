"""The host contract, played by a Kubo daemon that this script starts on loopback."""

import argparse
import hashlib
import os
import re
import socket
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from .daemon import LOOPBACK, Daemon, KuboError, running

BULK_ID = "/interop-bulk/1.0.0"
BULK_LEN = 10 << 20
SILENCE_SECONDS = 120
OPENED_CONNECTIONS = re.compile(r"^libp2p_swarm_connections_opened_total\{(.*)\}", re.MULTILINE)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("role", choices=["listen", "dial"])
    parser.add_argument("port", type=int)
    parser.add_argument("--host", choices=["stock"], default="stock")
    parser.add_argument("--peer", help="the peer id to dial")
    parser.add_argument("--websocket", action="store_true")
    arguments = parser.parse_args()
    if arguments.role == "dial" and arguments.peer is None:
        parser.error("a host needs --peer to dial")
    address = _loopback(arguments.port) + ("/ws" if arguments.websocket else "")

    socket.setdefaulttimeout(SILENCE_SECONDS)
    try:
        with ExitStack() as stack:
            repository = Path(stack.enter_context(TemporaryDirectory()))
            listens_on = [address] if arguments.role == "listen" else []
            kubo = stack.enter_context(running(repository, listens_on))
            _say("LOCAL", kubo.call("id")[0]["ID"])
            if arguments.role == "listen":
                _listen(kubo, arguments.port)
            else:
                _dial(kubo, address, arguments.peer)
    except (KuboError, OSError) as error:
        print(f"ERROR {error!a}", file=sys.stderr)
        return 1
    print("INTEROP_OK")
    return 0


def _listen(kubo: Daemon, port: int) -> None:
    with socket.create_server((LOOPBACK, 0)) as server:
        target = _loopback(server.getsockname()[1])
        kubo.call("p2p/listen", BULK_ID, target, flags=["allow-custom-protocol"])
        _say("READY", port)
        with server.accept()[0] as stream:
            _describe_connection(kubo)
            _receive_bulk(stream)
            _send_bulk(stream)
            stream.recv(1)  # The dialer hangs up once it has read everything.


def _dial(kubo: Daemon, address: str, peer: str) -> None:
    kubo.call("swarm/connect", f"{address}/p2p/{peer}")
    _describe_connection(kubo)
    # The first and the last reply are remarks.
    for reply in kubo.call("ping", peer, flags=["count=1"]):
        if reply["Success"] and reply["Time"]:
            _say("PING", reply["Time"] // 1_000_000)

    kubo.call("p2p/forward", BULK_ID, _loopback(0), f"/p2p/{peer}", flags=["allow-custom-protocol"])
    (forwarder,) = kubo.call("p2p/ls")[0]["Listeners"]
    port = int(forwarder["ListenAddress"].rpartition("/")[2])
    with socket.create_connection((LOOPBACK, port)) as stream:
        _send_bulk(stream)
        _receive_bulk(stream)


def _describe_connection(kubo: Daemon) -> None:
    if not (connections := kubo.call("swarm/peers")[0]["Peers"]):
        raise KuboError("the connection closed at once")
    _say("PEER", " ".join({each["Peer"] for each in connections}))
    # Only its metrics tell how go-libp2p set a connection up.
    for labels in OPENED_CONNECTIONS.findall(kubo.metrics()):
        label = dict(re.findall(r'(\w+)="(.*?)"', labels))
        _say("SECURITY", label["security"])
        _say("INLINED_MUXER", label["early_muxer"])


def _send_bulk(stream: socket.socket) -> None:
    data = os.urandom(BULK_LEN)
    stream.sendall(data)
    _say_summary("SENT", data)


def _receive_bulk(stream: socket.socket) -> None:
    with stream.makefile("rb") as reader:
        _say_summary("RECV", reader.read(BULK_LEN))


def _say_summary(keyword: str, data: bytes) -> None:
    _say(keyword, f"{len(data)} {hashlib.sha256(data).hexdigest()}")


def _say(keyword: str, value: object) -> None:
    print(keyword, value, flush=True)


def _loopback(port: int) -> str:
    return f"/ip4/{LOOPBACK}/tcp/{port}"


if __name__ == "__main__":
    sys.exit(main())
