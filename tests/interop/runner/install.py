"""Running build tools, and installing each thing only once."""

import hashlib
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryFile

from .paths import SOURCES, TOOLS
from .process import Command, exit_status, spawned

STEP_SECONDS = 1800
SHOWN_LINES = 30
HOW_TO_GET = {
    "cargo": "install Rust with rustup",
    "cc": "install a C compiler (on Debian, `apt-get install build-essential`)",
    "micromamba": "install conda-forge's `micromamba` package and put it on PATH",
}


class SetupError(Exception):
    """A toolchain is missing, or a peer did not build."""


def require(program: str) -> str:
    path = shutil.which(program)
    if path is None:
        raise SetupError(f"`{program}` is not on PATH: {HOW_TO_GET[program]}")
    return path


def output_of(command: Command) -> str:
    name = Path(command.words[0]).name
    with TemporaryFile() as stdout, TemporaryFile() as stderr:
        try:
            with spawned(command, stdout, stderr) as child:
                status = exit_status(child, STEP_SECONDS)
        except OSError as error:
            raise SetupError(f"`{name}` did not start: {error}") from error
        stdout.seek(0)
        stderr.seek(0)
        output, errors = (stream.read().decode(errors="replace") for stream in (stdout, stderr))
    if status == 0:
        return output
    ending = f"took over {STEP_SECONDS} s" if status is None else f"exited with status {status}"
    last_lines = (errors or output).splitlines()[-SHOWN_LINES:]
    raise SetupError("\n".join([f"`{name}` {ending}", *last_lines]))


def once(what: str, directory: Path, inputs: Sequence[Path], install: Callable[[], object]) -> None:
    """Calls `install` unless it has filled `directory` from these same inputs before."""
    # Installed tools hold their own path, so a moved checkout needs them anew.
    digest = hashlib.sha256(b"\0".join([bytes(directory), *map(Path.read_bytes, inputs)]))
    stamp = directory / f".installed-{digest.hexdigest()[:16]}"
    if stamp.exists():
        return
    print(f"installing {what}", flush=True)
    shutil.rmtree(directory, ignore_errors=True)
    directory.parent.mkdir(parents=True, exist_ok=True)
    install()
    stamp.touch()


def conda_toolchain(language: str) -> Path:
    """The prefix that holds the packages of `<language>/conda.txt`."""
    prefix = TOOLS / language / "toolchain"
    packages = SOURCES / language / "conda.txt"

    def create() -> None:
        command = Command([require("micromamba"), "create", "--yes", "--quiet"])
        command = command.plus("--override-channels", "--channel", "conda-forge")
        command = command.plus("--root-prefix", TOOLS / "micromamba")
        output_of(command.plus("--prefix", prefix, "--file", packages))

    once(f"the {language} toolchain from conda-forge", prefix, [packages], create)
    return prefix
