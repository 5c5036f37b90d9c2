"""Where things are read from and written to."""

from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent
REPOSITORY = SOURCES.parent.parent
OUTPUT = REPOSITORY / "target" / "interop"
TOOLS = OUTPUT / "tools"
LOGS = OUTPUT / "logs"
