"""A result as the user can take it away: files, and the command and Python that make them."""

import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple


class Offer(NamedTuple):
    """All of it comes from one reading of the controls, so its parts cannot disagree."""

    status: str
    command: str = ""
    python: str = ""
    files: Mapping[str, Callable[[Path], object]] = {}  # how to save each; the result is first


def name_output(output: str, source: str) -> str:
    """A name that is not the source's."""
    return f"new-{output}" if output == Path(source).name else output


def command(name: str, source: str, output: str, **options: object) -> str:
    """A line for a POSIX shell. None leaves an option out, and True makes it a flag."""
    words = ["modeseek", name, f"./{source}" if source.startswith("-") else source, "-o", output]
    for option, value in options.items():
        if value is not None and value is not False:
            text = ",".join(map(str, value)) if isinstance(value, tuple | list) else str(value)
            words += [f"--{option.replace('_', '-')}", *[text] * (value is not True)]
    return shlex.join(words)


def call(function: str, *arguments: str, **options: object) -> str:
    """A call of a public name, with `arguments` as they stand. None leaves an option out."""
    named = (f"{name}={value!r}" for name, value in options.items() if value is not None)
    return f"ms.{function}({', '.join([*arguments, *named])})"


def call_command(line: str) -> str:
    """Python that runs a command, for a result that takes more than a few calls."""
    return f"from modeseek.cli import run\nrun({shlex.split(line)[1:]})"
