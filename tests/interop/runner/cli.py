"""`run`: build the peers, play every case and report."""

import re
import shutil
import sys
import time
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor

from .cases import Case, all_cases
from .controls import Control
from .install import SetupError
from .languages import BUILDERS
from .options import parse_options
from .paths import LOGS, OUTPUT
from .peer import Peer
from .play import play
from .process import unwind_on_signals
from .report import Result, Verdict, print_progress, print_summary, write_json, write_results

RESULTS = OUTPUT / "results.json"
VERSIONS = OUTPUT / "versions.json"


def main() -> int:
    options = parse_options()
    cases = all_cases(list(options.outside_peers), options.repetitions)
    allowed = [*options.own_peers, *options.outside_peers]
    wanted = [case for case in cases if options.only in case.title and case.peers <= {*allowed}]
    if not wanted:
        print("error: --peers and --only leave no run to play", file=sys.stderr)
        return 2
    chosen = [name for name in allowed if any(name in case.peers for case in wanted)]

    unwind_on_signals()
    # A run that is cut short must not leave the previous one's results standing.
    RESULTS.unlink(missing_ok=True)
    shutil.rmtree(LOGS, ignore_errors=True)
    LOGS.mkdir(parents=True)

    peers = {**_build(chosen), **options.outside_peers}
    write_json(VERSIONS, {name: peer.versions for name, peer in peers.items() if peer.versions})

    playable = [case for case in wanted if case.peers <= peers.keys()]
    results = []
    pool = ThreadPoolExecutor(options.jobs)
    try:
        for result in pool.map(lambda case: _judge(case, peers, options.seconds), playable):
            results.append(result)
            print_progress(len(results), len(playable), result)
    finally:
        pool.shutdown(cancel_futures=True)
    for case in cases:
        if options.only not in case.title:
            results.append(Result(case, Verdict.NOT_RUN, ["left out by --only"]))
        elif absent := case.peers - peers.keys():
            results.append(Result(case, Verdict.NOT_RUN, [f"needs {', '.join(sorted(absent))}"]))

    write_results(RESULTS, results)
    unbuilt = [name for name in chosen if name not in peers]
    if unbuilt:
        print(f"error: not built, for the reasons above: {', '.join(unbuilt)}", file=sys.stderr)
    print_summary(chosen, results)
    return 1 if unbuilt or any(result.verdict is Verdict.FAILED for result in results) else 0


def _build(names: Collection[str]) -> dict[str, Peer]:
    peers = {}
    for name, build in BUILDERS.items():
        if name in names:
            print(f"building {name}", flush=True)
            try:
                peers[name] = build()
            except SetupError as error:
                print(f"error: {name}: {error}", file=sys.stderr)
    return peers


def _judge(case: Case, peers: Mapping[str, Peer], seconds: float) -> Result:
    logs = LOGS / _file_name(case.section) / _file_name(case.name)
    started = time.monotonic()
    try:
        run = play(case.players, peers, logs, seconds, case.held_answers)
    except OSError as error:
        return Result(case, Verdict.FAILED, [f"did not start: {error}"], logs=logs)
    elapsed = time.monotonic() - started

    if problems := [str(problem) for problem in case.grader(run)]:
        return Result(case, Verdict.FAILED, problems, elapsed, logs)
    caught = case.grader.caught(run) if isinstance(case.grader, Control) else []
    return Result(case, Verdict.PASSED, [f"caught: {problem}" for problem in caught], elapsed, logs)


def _file_name(text: str) -> str:
    return re.sub(r"[^\w-]+", "_", text)
