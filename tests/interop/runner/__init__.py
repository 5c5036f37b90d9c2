"""The interop runner. It needs only Python's standard library."""

import sys

if sys.version_info < (3, 11):  # noqa: UP036 - this runs on whichever python3 the machine has.
    sys.exit("error: the interop runner needs Python 3.11 or later")
