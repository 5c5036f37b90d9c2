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
REPORTED_CRATES = {"libp2p-noise-hfs", "libp2p", "ml-kem"}


def build(back_end: str, *cargo_flags: str) -> Peer:
    cargo = Command([require("cargo")], directory=REPOSITORY)
    examples = [*HARNESS.values(), HOST]
    command = cargo.plus("build", "--locked", "--message-format=json-render-diagnostics")
    messages = output_of(command.plus(*cargo_flags, *(f"--example={name}" for name in examples)))

    # Cargo gives both back ends the same file names, so each gets a copy of its own.
    directory = TOOLS / "rust" / back_end
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    for message in map(json.loads, messages.splitlines()):
        if message.get("executable"):
            shutil.copy(message["executable"], directory)

    locked = tomllib.loads((REPOSITORY / "Cargo.lock").read_text())["package"]
    versions = {each["name"]: each["version"] for each in locked if each["name"] in REPORTED_CRATES}
    return Peer(
        harness={role: Command([directory / name]) for role, name in HARNESS.items()},
        host=by_subcommand(Command([directory / HOST])),
        versions={"cargo": output_of(cargo.plus("--version")).split()[1], **versions},
    )
