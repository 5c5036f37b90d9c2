"""go-libp2p, as Kubo's released daemon."""

import os
import shutil
import sys

from ..install import conda_toolchain, output_of
from ..paths import SOURCES, TOOLS
from ..peer import Peer, by_subcommand
from ..process import Command

# A host that is killed leaves its repository behind.
REPOSITORIES = TOOLS / "kubo" / "repositories"


def build() -> Peer:
    programs = conda_toolchain("kubo") / "bin"
    shutil.rmtree(REPOSITORIES, ignore_errors=True)
    REPOSITORIES.mkdir()
    path = os.pathsep.join([str(programs), *os.get_exec_path()])
    environment = {"PATH": path, "TMPDIR": str(REPOSITORIES)}
    host = Command([sys.executable, "-m", "kubo_peer"], environment, SOURCES / "kubo")
    version = output_of(Command([programs / "ipfs", "version", "--number"])).strip()
    return Peer(harness={}, host=by_subcommand(host), versions={"kubo": version})
