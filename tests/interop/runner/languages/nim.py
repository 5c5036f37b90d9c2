"""The Nim peer."""

from ..install import conda_toolchain, output_of
from ..paths import SOURCES, TOOLS
from ..peer import Peer, by_subcommand
from ..process import Command

SOURCE = SOURCES / "nim"
BUILD = TOOLS / "nim" / "build"


def build() -> Peer:
    toolchain = conda_toolchain("nim")
    nim = Command([toolchain / "bin" / "nim"])
    gcc = toolchain / "bin" / "x86_64-conda-linux-gnu-gcc"
    flags = [
        f"--gcc.exe:{gcc}",
        f"--gcc.linkerexe:{gcc}",
        # The machine's own OpenSSL may be too old for ML-KEM.
        f"--cincludes:{toolchain / 'include'}",
        f"--clibdir:{toolchain / 'lib'}",
        "--passL:-Wl,-rpath,'$$ORIGIN/../toolchain/lib'",
        f"--nimcache:{BUILD / 'cache'}",
        f"--outdir:{BUILD}",
    ]
    output_of(nim.plus("compile", "--hints:off", *flags, SOURCE / "peer.nim"))
    versions = {
        "nim": output_of(nim.plus("--version")).split()[3],
        "openssl": output_of(Command([toolchain / "bin" / "openssl", "version"])).split()[1],
    }
    return Peer(by_subcommand(Command([BUILD / "peer"])), versions=versions)
