"""The plaintext of a libp2p connection: multistream-select, then the lengths of Noise frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO

from .websocket import is_websocket, websocket_payload

MULTISTREAM_ID = "/multistream/1.0.0"


@dataclass(frozen=True)
class Wire:
    """What one side sent, and for a dialer, what it had sent before each held answer."""

    negotiation: list[str]
    frame_lengths: list[int]
    websocket: bool = False
    before_answers: Sequence["Wire"] = ()

    def __str__(self) -> str:
        return f"{self.negotiation} and frames of {self.frame_lengths} bytes"


def parse_wire(sent: bytes, before_answers: Sequence[bytes] = ()) -> Wire:
    if websocket := is_websocket(sent):
        sent = websocket_payload(sent)

    negotiation = []
    # A line has a one-byte length, starts with `/` or `na` and ends with a newline.
    while sent[1:2] == b"/" or sent[1:3] == b"na":
        line, rest = sent[1 : 1 + sent[0]], sent[1 + sent[0] :]
        if not line.endswith(b"\n"):
            break  # A frame whose length has a `/` for its low byte.
        negotiation.append(line[:-1].decode(errors="replace"))
        sent = rest

    frames = BytesIO(sent)
    frame_lengths = []
    while len(prefix := frames.read(2)) == 2:
        frame_lengths.append(int.from_bytes(prefix, "big"))
        frames.read(frame_lengths[-1])
    negotiation = [line for line in negotiation if line != MULTISTREAM_ID]
    return Wire(negotiation, frame_lengths, websocket, tuple(map(parse_wire, before_answers)))
