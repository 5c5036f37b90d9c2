"""The lines that the runner reads."""

import sys


def say(keyword: str, value: object = "") -> None:
    print(f"{keyword} {_escape(value)}".rstrip(), flush=True)


def say_error(error: BaseException) -> None:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    print(f"ERROR {type(error).__name__}: {_escape(error)}", file=sys.stderr)


def _escape(value: object) -> str:
    return str(value).encode("unicode_escape").decode()
