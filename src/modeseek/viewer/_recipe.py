"""A result's command and Python call, as text to copy."""

import shlex
from pathlib import Path
from typing import NamedTuple


class Recipe(NamedTuple):
    command: str
    python: str


def command(name: str, source: str, output: str, **options: object) -> str:
    """A line for a POSIX shell. None leaves an option out, and True makes it a flag."""
    output = f"new-{output}" if output == Path(source).name else output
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
