"""The results, for the terminal and for the disk."""

import json
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from .cases import Case, Section
from .grade import harness
from .peer import Role


class Verdict(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    NOT_RUN = "not run"


@dataclass(frozen=True)
class Result:
    """`notes` say why a run failed or did not run, or what a control was caught by."""

    case: Case
    verdict: Verdict
    notes: Sequence[str] = ()
    seconds: float = 0
    logs: Path | None = None


def print_progress(number: int, total: int, result: Result) -> None:
    case = result.case
    print(f"[{number}/{total}] {result.verdict}  {case.title}")
    for note in result.notes:
        # Notes quote the peers.
        print("    " + note.encode("unicode_escape").decode())
    if result.verdict is Verdict.FAILED:
        print(f"    logs: {result.logs}")
    sys.stdout.flush()


def print_summary(peers: Sequence[str], results: Sequence[Result]) -> None:
    matrix = [result for result in results if result.case.grader is harness]
    if _count(matrix, Verdict.NOT_RUN) < len(matrix):
        _print_matrix(
            [name for name in peers if any(name in each.case.peers for each in matrix)], matrix
        )

    rows = []
    for section in Section:
        if in_section := [result for result in results if result.case.section is section]:
            rows.append([section, _score(in_section)])
    _print_table(rows)

    print()
    if not_run := _count(results, Verdict.NOT_RUN):
        print(f"{not_run} not run")
    print(f"{_count(results, Verdict.PASSED)} passed, {_count(results, Verdict.FAILED)} failed")


def write_results(path: Path, results: Iterable[Result]) -> None:
    records = [
        {
            "section": result.case.section,
            "name": result.case.name,
            "verdict": result.verdict,
            "notes": result.notes,
            "seconds": round(result.seconds, 2),
            "logs": result.logs and str(result.logs.relative_to(path.parent)),
        }
        for result in results
    ]
    write_json(path, records)


def write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, indent=2) + "\n")


def _print_matrix(peers: Sequence[str], results: Sequence[Result]) -> None:
    rows = [["listener \\ dialer", *peers]]
    for listener in peers:
        rows.append([listener, *(_cell(results, listener, dialer) for dialer in peers)])
    _print_table(rows)


def _cell(results: Iterable[Result], listener: str, dialer: str) -> str:
    return _score(
        [
            result
            for result in results
            if result.case.players[Role.LISTENER].peer == listener
            and result.case.players[Role.DIALER].peer == dialer
        ]
    )


def _score(results: Sequence[Result]) -> str:
    not_run = _count(results, Verdict.NOT_RUN)
    if not_run == len(results):
        return Verdict.NOT_RUN
    score = f"{_count(results, Verdict.PASSED)}/{len(results) - not_run}"
    return f"{score}, {not_run} not run" if not_run else score


def _count(results: Iterable[Result], verdict: Verdict) -> int:
    return sum(result.verdict is verdict for result in results)


def _print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print()
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
