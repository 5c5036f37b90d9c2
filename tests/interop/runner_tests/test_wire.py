"""Recorded bytes are read as the peers meant them."""

import unittest

from runner.wire import Wire, parse_wire


class WireParser(unittest.TestCase):
    def test_negotiation_then_frames(self) -> None:
        sent = b"\x13/multistream/1.0.0\n\x03na\n\x07/noise\n\x01\x2f" + bytes(303) + b"\x00\x20.."
        self.assertEqual(parse_wire(sent), Wire(["na", "/noise"], [303, 32]))

    def test_inside_a_websocket(self) -> None:
        masked = b"\x82\x88\x01\x00\x00\x00\x06/nohse\n"
        ping = b"\x89\x02hi"
        long = b"\x82\x7e\x01\x02\x01\x00" + bytes(256)
        sent = b"GET / HTTP/1.1\r\n\r\n" + masked + ping + long + b"\x82\x02\x00\x20"
        self.assertEqual(parse_wire(sent), Wire(["/noise"], [256, 32], websocket=True))
