"""Every run of the suite."""

from collections.abc import Sequence

from . import cosignature, kubo, one_line, transport
from .case import HARNESS_PEERS, OWN_PEERS, Case, Section

__all__ = ["HARNESS_PEERS", "OWN_PEERS", "Case", "Section", "all_cases"]


def all_cases(outside_peers: Sequence[str], repetitions: int) -> list[Case]:
    cases = [
        *one_line.matrix(outside_peers, repetitions),
        *one_line.full_stack(),
        *one_line.fallback(),
        *one_line.controls(),
        *transport.cases(),
        *cosignature.cases(),
        *kubo.cases(),
    ]
    return sorted(cases, key=lambda case: list(Section).index(case.section))
