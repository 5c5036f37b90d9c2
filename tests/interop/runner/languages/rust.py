"""The crate's examples and the Rust host."""

import json
import shutil
import tomllib

from ..install import output_of, require
from ..paths import REPOSITORY, TOOLS
from ..peer import Peer, Role, by_subcommand
from ..process import Command

HARNESS = {Role.LISTENER: "noise_hfs_listener", Role.DIALER: "noise_hfs_dialer"}
HOST = "interop_host"
REPORTED_CRATES = {"libp2p-noise-hfs", "libp2p", "ml-dsa", "ml-kem"}


def build(back_end: str, *cargo_flags: str) -> Peer:
    cargo = Command([require("cargo")], directory=REPOSITORY)
    examples = [*HARNESS.values(), HOST]
    # The profile and the packages are those of `cargo test`, so that its artefacts are reused.
    command = cargo.plus("build", "--profile=test", "--locked")
    command = command.plus("--message-format=json-render-diagnostics")
    messages = output_of(command.plus(*cargo_flags, *(f"--example={name}" for name in examples)))

    # Cargo gives both back ends the same file names, so each gets a copy of its own.
    directory = TOOLS / "rust" / back_end
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    for message in map(json.loads, messages.splitlines()):
        if message.get("executable"):
            shutil.copy(message["executable"], directory)

    locked = tomllib.loads((REPOSITORY / "Cargo.lock").read_text())["package"]
    # Of two versions of a crate the lock file lists the newer last, and the host uses that one.
    versions = {each["name"]: each["version"] for each in locked if each["name"] in REPORTED_CRATES}
    return Peer(
        harness={role: Command([directory / name]) for role, name in HARNESS.items()},
        host=by_subcommand(Command([directory / HOST])),
        versions={"cargo": output_of(cargo.plus("--version")).split()[1], **versions},
    )
