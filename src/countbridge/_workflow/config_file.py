"""Reading a config file, with one clear line for whatever is wrong with it."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from countbridge._errors import CountbridgeError
from countbridge._workflow.outcome import one_line_errors

MAX_BYTES = 1 << 20
MAX_DEPTH = 10
MAX_VALUES = 200_000  # with aliases spelt out


def read_config(path: Path) -> dict[str, Any]:
    """The values in a YAML file, if it is within the limits."""
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise CountbridgeError(f"{path}: is over 1 MiB, the limit for a config file")
    try:
        _check_size(path, content)
        values = yaml.safe_load(content)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise CountbridgeError(
            f"{path}: {line}is not YAML ({error.problem}); indent with spaces, and put a path "
            "with \\, * or : in single quotes"
        ) from None
    except (yaml.YAMLError, ValueError) as error:
        if isinstance(error, CountbridgeError):
            raise
        cause = str(error).partition("\n")[0]
        raise CountbridgeError(f"{path}: is not YAML ({cause}); save it as UTF-8 text") from None
    if not isinstance(values, dict | None):
        raise CountbridgeError(f"{path}: must hold lines of the form `key: value`")
    return values or {}


def _check_size(path: Path, content: bytes) -> None:
    """Walks the parser's events, so nothing deep or exponential is built first."""
    total, open_nodes, anchored = 0, [], {}
    for event in yaml.parse(content, yaml.SafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, total))
            anchored[event.anchor] = MAX_VALUES  # an alias to it from inside would never end
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_nodes.pop()
            anchored[anchor] = total - start
        total += anchored.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(open_nodes) > MAX_DEPTH or total > MAX_VALUES:
            raise CountbridgeError(
                f"{path}: is past the limit of {MAX_DEPTH} levels or {MAX_VALUES:,} values"
            )


def named_files(arguments: Sequence[str]) -> list[Path]:
    """The files that Snakemake's command line gives to --configfile."""
    files, collecting = [], False
    for argument in arguments:
        if argument.startswith("-"):
            option, _, value = argument.partition("=")
            collecting = option in ("--configfile", "--configfiles")
            argument = value
        if collecting and argument:
            files.append(Path(argument))
    return files


if __name__ == "__main__":
    # ./run calls this, because Snakemake reads these files before it reads the Snakefile.
    with one_line_errors():
        for named in named_files(sys.argv[1:]):
            read_config(named)
