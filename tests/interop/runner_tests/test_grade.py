"""Each check of the graders fails when its one fact is wrong."""

import unittest
from dataclasses import replace
from functools import partial

from runner import grade
from runner.checks import Check, Grader, Problem
from runner.controls import Control
from runner.messages import CLASSICAL_ID, HYBRID_ID, TLS_ID
from runner.peer import Role
from runner.transcript import Run, Transcript
from runner.wire import Wire

LISTENER, DIALER = Role.LISTENER, Role.DIALER
UP, DOWN = f"10485760 {'a' * 64}", f"10485760 {'b' * 64}"
NO_WIRE = Wire([], [])


def finished(peer: str, wire: Wire, **lines: str) -> Transcript:
    stdout = "".join(f"{keyword} {value}\n" for keyword, value in lines.items())
    return Transcript(peer, 0, stdout + "INTEROP_OK\n", "", wire)


GREETED: Run = {
    LISTENER: finished("Rust-pure", NO_WIRE, LOCAL="one", PEER="two", RECV="hello from Nim"),
    DIALER: finished("Nim", NO_WIRE, LOCAL="two", PEER="one", RECV="hello from Rust"),
}


def hosts(security: str, listener: Wire, dialer: Wire) -> Run:
    host = partial(finished, SECURITY=security, LISTED=f"{HYBRID_ID} {CLASSICAL_ID}")
    return {
        LISTENER: host("JS", listener, LOCAL="one", PEER="two", RECV=UP, SENT=DOWN),
        DIALER: host("Rust", dialer, LOCAL="two", PEER="one", PING="0", SENT=UP, RECV=DOWN),
    }


HYBRID = hosts(HYBRID_ID, Wire([HYBRID_ID], [1304]), Wire([HYBRID_ID], [1216, 168]))
FELL_BACK = hosts(
    CLASSICAL_ID, Wire(["na", CLASSICAL_ID], [200]), Wire([HYBRID_ID, CLASSICAL_ID], [32, 209])
)
REFUSED: Run = {
    LISTENER: Transcript("JS", None, "", "", Wire(["na"], [])),
    DIALER: Transcript(
        "Rust", 1, "", "ERROR it does not speak the hybrid protocol", Wire([HYBRID_ID], [])
    ),
}


def edited(run: Run, role: Role, old: str, new: str) -> Run:
    return {**run, role: replace(run[role], stdout=run[role].stdout.replace(old, new))}


def with_dialer(run: Run, **fields: object) -> Run:
    return {**run, DIALER: Transcript(**{**vars(run[DIALER]), **fields})}


def failed_checks(grader: Grader, run: Run) -> set[Check]:
    return {problem.check for problem in grader(run)}


class Graders(unittest.TestCase):
    def assert_fails(self, grader: Grader, good: Run, *spoiled: tuple[Check, Run]) -> None:
        self.assertEqual(failed_checks(grader, good), set())
        for number, (check, run) in enumerate(spoiled):
            with self.subTest(number=number, check=check):
                self.assertEqual(failed_checks(grader, run), {check})

    def test_harness(self) -> None:
        nameless = edited(edited(GREETED, LISTENER, "LOCAL one", ""), DIALER, "PEER one", "")
        self.assert_fails(
            grade.harness,
            GREETED,
            (Check.TIME, with_dialer(GREETED, status=None)),
            (Check.EXIT, with_dialer(GREETED, status=1)),
            (Check.EXIT, edited(GREETED, LISTENER, "INTEROP_OK", "INTEROP_OKAY")),
            (Check.IDENTITY, edited(GREETED, DIALER, "PEER one", "PEER two")),
            (Check.IDENTITY, nameless),
            (Check.GREETING, edited(GREETED, LISTENER, "from Nim", "from Rust")),
        )

    def test_hybrid_hosts(self) -> None:
        short = edited(edited(HYBRID, DIALER, "10485760", "1"), LISTENER, "10485760", "1")
        self.assert_fails(
            grade.hybrid_hosts,
            HYBRID,
            (Check.SECURITY, edited(HYBRID, LISTENER, HYBRID_ID, CLASSICAL_ID)),
            (Check.PING, edited(HYBRID, DIALER, "PING 0", "")),
            (Check.BULK, edited(HYBRID, LISTENER, UP, DOWN)),
            (Check.BULK, edited(HYBRID, DIALER, DOWN, UP)),
            (Check.BULK, short),
            (Check.NEGOTIATION, with_dialer(HYBRID, wire=Wire([CLASSICAL_ID], [1216]))),
            (Check.MESSAGE_LENGTH, with_dialer(HYBRID, wire=Wire([HYBRID_ID], [32]))),
            (Check.MESSAGE_LENGTH, with_dialer(HYBRID, wire=Wire([HYBRID_ID], []))),
        )

    def test_fallback(self) -> None:
        no_fields = Wire([HYBRID_ID, CLASSICAL_ID], [32, 168])
        self.assert_fails(
            partial(grade.signed_fallback, DIALER),
            FELL_BACK,
            (Check.NEGOTIATION, with_dialer(FELL_BACK, wire=Wire([CLASSICAL_ID], [32, 209]))),
            (Check.MESSAGE_LENGTH, with_dialer(FELL_BACK, wire=no_fields)),
            (Check.PROTOCOL_LIST, edited(FELL_BACK, LISTENER, f"{HYBRID_ID} ", "")),
        )

    def test_refusal(self) -> None:
        self.assert_fails(
            partial(grade.hybrid_required, DIALER),
            REFUSED,
            (Check.NEGOTIATION, with_dialer(REFUSED, wire=Wire([HYBRID_ID, CLASSICAL_ID], []))),
            (Check.REFUSAL, with_dialer(REFUSED, status=0)),
            (Check.REFUSAL, with_dialer(REFUSED, stderr="ERROR connection refused")),
            (Check.REFUSAL, with_dialer(REFUSED, stdout="PEER one")),
        )

    def test_transport(self) -> None:
        ids = [HYBRID_ID, CLASSICAL_ID]
        listed = with_dialer(FELL_BACK, wire=Wire(ids, [32, 223]))
        self.assert_fails(
            partial(grade.transport, DIALER, CLASSICAL_ID),
            listed,
            (Check.MESSAGE_LENGTH, FELL_BACK),
            (Check.NEGOTIATION, with_dialer(listed, wire=Wire([HYBRID_ID], [32, 223]))),
        )

    def test_first_flights(self) -> None:
        guess, question = Wire([HYBRID_ID], [1216]), Wire([HYBRID_ID], [])
        guessed, asked = (replace(guess, before_answers=[each]) for each in (guess, question))
        self.assert_fails(
            partial(grade.first_flights, [guess, question]),
            with_dialer(HYBRID, abandoned=[guessed], wire=asked),
            (Check.CONNECTIONS, with_dialer(HYBRID, wire=asked)),
            (Check.FIRST_FLIGHT, with_dialer(HYBRID, abandoned=[asked], wire=asked)),
            (Check.FIRST_FLIGHT, with_dialer(HYBRID, abandoned=[guessed], wire=guessed)),
            (Check.FIRST_FLIGHT, with_dialer(HYBRID, abandoned=[guess], wire=asked)),
        )

    def test_pinned(self) -> None:
        run = hosts(HYBRID_ID, Wire([HYBRID_ID], [6573]), Wire([HYBRID_ID], [1216, 5437]))
        run = edited(run, LISTENER, "LOCAL", "KEY first\nCOSIGNED second\nLOCAL")
        run = edited(run, DIALER, "LOCAL", "KEY second\nCOSIGNED first\nPINNED true\nLOCAL")
        self.assert_fails(
            partial(grade.pinned, DIALER),
            run,
            (Check.COSIGNATURE, edited(run, DIALER, "PINNED true", "PINNED false")),
            (Check.COSIGNATURE, edited(run, DIALER, "COSIGNED first", "COSIGNED second")),
            (Check.COSIGNATURE, edited(run, LISTENER, "COSIGNED second", "")),
            (Check.MESSAGE_LENGTH, with_dialer(run, wire=HYBRID[DIALER].wire)),
        )

    def test_muxer(self) -> None:
        def then(listener: list[int], dialer: list[int]) -> Run:
            return hosts(CLASSICAL_ID, Wire([], [200, *listener]), Wire([], [32, 168, *dialer]))

        inlined, negotiated = then([28], [28, 66]), then([36, 30, 28], [50, 28])
        spoiled = [negotiated, then([50], [28]), then([28], [36, 30]), then([], [28])]
        self.assert_fails(grade.muxer_inlined, inlined, *((Check.MUXER, each) for each in spoiled))
        self.assert_fails(grade.muxer_negotiated, negotiated, (Check.MUXER, inlined))

    def test_round_trips(self) -> None:
        def flights(*frames: list[int]) -> Run:
            before_answers = [Wire([], each) for each in frames]
            return with_dialer(FELL_BACK, wire=replace(NO_WIRE, before_answers=before_answers))

        self.assert_fails(
            partial(grade.round_trips, 2),
            flights([], [32], [32, 168, 28]),
            (Check.ROUND_TRIPS, flights([32], [32, 168, 28])),
            (Check.ROUND_TRIPS, flights([], [32], [32, 168, 36, 30])),
            (Check.ROUND_TRIPS, flights([], [32], [32, 168, 50], [32, 168, 50, 28])),
        )

    def test_tls_over_websocket(self) -> None:
        run = hosts(TLS_ID, Wire(["na", TLS_ID], [], True), Wire([HYBRID_ID, TLS_ID], [], True))
        tls_first = with_dialer(run, wire=Wire([TLS_ID], []))
        self.assert_fails(partial(grade.tls_chosen, DIALER), run, (Check.NEGOTIATION, tls_first))
        self.assert_fails(grade.over_websocket, run, (Check.WEBSOCKET, tls_first))

    def test_a_control_needs_its_own_reason_and_no_other(self) -> None:
        false_id = edited(GREETED, LISTENER, "LOCAL one", "LOCAL three")
        self.assert_fails(
            Control(grade.harness, [Problem(DIALER, Check.IDENTITY, "PEER is")]),
            false_id,
            (Check.CONTROL, GREETED),
            (Check.CONTROL, edited(GREETED, DIALER, "PEER one", "")),
            (Check.CONTROL, edited(GREETED, DIALER, "LOCAL two", "LOCAL three")),
            (Check.CONTROL, with_dialer(false_id, status=1)),
        )
