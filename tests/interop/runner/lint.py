"""`lint`: formatters, linters and type checkers, and the runner's own unit tests."""

import argparse
import filecmp
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from .install import STEP_SECONDS, SetupError, conda_toolchain, output_of
from .languages import nim, python, typescript
from .paths import SOURCES, TOOLS
from .process import Command, exit_status, spawned, unwind_on_signals

Outcomes = Iterator[tuple[str, bool]]


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    unwind_on_signals()
    languages: list[Callable[[], Outcomes]] = [_python, _typescript, _nim]
    all_clean = True
    for checks in languages:
        try:
            for name, clean in checks():
                print(f"{'passed' if clean else 'failed'}  {name}", flush=True)
                all_clean &= clean
        except SetupError as error:
            print(f"error: {error}", file=sys.stderr)
            all_clean = False
    return 0 if all_clean else 1


def _succeeds(command: Command) -> bool:
    with spawned(command, stdout=None, stderr=None) as child:
        return exit_status(child, STEP_SECONDS) == 0


def _python() -> Outcomes:
    linters = python.environment("linters", python.SOURCE / "requirements-lint.txt")
    module = Command([linters, "-m"], directory=SOURCES)
    yield "ruff format", _succeeds(module.plus("ruff", "format", "--check", "--no-cache"))
    yield "ruff check", _succeeds(module.plus("ruff", "check", "--no-cache"))
    mypy = module.plus("mypy", "--cache-dir", TOOLS / "python" / "mypy-cache")
    yield "mypy", _succeeds(mypy.plus("--python-executable", python.install()))
    unittest = Command([sys.executable, "-m", "unittest", "discover"], directory=SOURCES)
    yield "the runner's unit tests", _succeeds(unittest.plus("--start-directory", "runner_tests"))


def _typescript() -> Outcomes:
    programs = typescript.install()
    biome = typescript.in_project(programs, "biome")
    yield "biome", _succeeds(biome.plus("ci", "--error-on-warnings", "--colors=off"))
    yield "tsc", _succeeds(typescript.in_project(programs, "tsc"))


def _nim() -> Outcomes:
    programs = conda_toolchain("nim") / "bin"
    check = Command([programs / "nim", "check", "--hint:all:off", "--hint:Name:on"])
    strict = ["--styleCheck:usages", "--styleCheck:error", "--warningAsError:UnusedImport"]
    yield "nim check", _succeeds(check.plus(*strict, nim.SOURCE / "peer.nim"))
    for source in sorted(nim.SOURCE.glob("*.nim")):
        yield f"nimpretty {source.name}", _is_formatted(programs / "nimpretty", source)


def _is_formatted(nimpretty: Path, source: Path) -> bool:
    # nimpretty has no mode that only checks.
    with TemporaryDirectory() as directory:
        formatted = Path(directory) / source.name
        output_of(Command([nimpretty, "--maxLineLen:100", f"--out:{formatted}", source]))
        return filecmp.cmp(source, formatted, shallow=False)
