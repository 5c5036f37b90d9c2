"""The bytes that one side of a WebSocket carried (RFC 6455, section 5.2)."""

from io import BytesIO
from itertools import cycle

CONTROL_BIT = 0x08
MASK_BIT = 0x80
EXTENDED_LENGTH_BYTES = {126: 2, 127: 8}


def is_websocket(sent: bytes) -> bool:
    return sent.startswith((b"GET ", b"HTTP/1.1 101 "))


def websocket_payload(sent: bytes) -> bytes:
    frames = BytesIO(sent.partition(b"\r\n\r\n")[2])
    payload = b""
    while len(header := frames.read(2)) == 2:
        length = header[1] & ~MASK_BIT
        if length in EXTENDED_LENGTH_BYTES:
            length = int.from_bytes(frames.read(EXTENDED_LENGTH_BYTES[length]), "big")
        mask = frames.read(4) if header[1] & MASK_BIT else b"\0"
        data = frames.read(min(length, len(sent)))
        if not header[0] & CONTROL_BIT:
            payload += bytes(byte ^ key for byte, key in zip(data, cycle(mask)))
    return payload
