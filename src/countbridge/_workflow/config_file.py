"""Read a YAML config file, and report any problem with it as a one-line error."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from countbridge._errors import CountbridgeError
from countbridge._workflow.console import exit_on_user_error

MAX_BYTES = 1 << 20
MAX_DEPTH = 10
MAX_VALUES = 200_000  # counted after YAML aliases are expanded


def read_config(path: Path) -> dict[str, Any]:
    """Parse a YAML config file, rejecting one that is too large or too deeply nested."""
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise CountbridgeError(f"{path}: exceeds the 1 MiB limit for a config file")
    try:
        _check_size(path, content)
        values = yaml.safe_load(content)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise CountbridgeError(
            f"{path}: {line}invalid YAML ({error.problem}); indent with spaces, and put single "
            "quotes around a path that contains \\, * or :"
        ) from None
    except (yaml.YAMLError, ValueError) as error:
        if isinstance(error, CountbridgeError):
            raise
        cause = str(error).partition("\n")[0]
        raise CountbridgeError(f"{path}: invalid YAML ({cause}); save it as UTF-8 text") from None
    if not isinstance(values, dict | None):
        raise CountbridgeError(f"{path}: must contain lines of the form `key: value`")
    return values or {}


def _check_size(path: Path, content: bytes) -> None:
    """Reject YAML that is too deeply nested, or too large once its aliases are expanded.

    Only parser events are read, so a "billion laughs" document is never built in memory.
    """
    n_values, open_nodes, n_values_by_anchor = 0, [], {}
    for event in yaml.parse(content, yaml.SafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, n_values))
            # An alias to a node that is still open is recursive, so make it exceed the limit.
            n_values_by_anchor[event.anchor] = MAX_VALUES
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, n_values_before = open_nodes.pop()
            n_values_by_anchor[anchor] = n_values - n_values_before
        n_values += (
            n_values_by_anchor.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        )
        if len(open_nodes) > MAX_DEPTH or n_values > MAX_VALUES:
            raise CountbridgeError(
                f"{path}: exceeds the limit of {MAX_DEPTH} nesting levels or {MAX_VALUES:,} values"
            )


def find_configfile_args(arguments: Sequence[str]) -> list[Path]:
    """Return the files passed to `--configfile` on Snakemake's command line."""
    files, follows_configfile = [], False
    for argument in arguments:
        if argument.startswith("-"):
            option, _, value = argument.partition("=")
            follows_configfile = option in ("--configfile", "--configfiles")
            argument = value
        if follows_configfile and argument:
            files.append(Path(argument))
    return files


if __name__ == "__main__":
    # ./run checks the `--configfile` files before it starts Snakemake. A check in the Snakefile
    # would come too late, because Snakemake parses these files before it loads the Snakefile.
    with exit_on_user_error():
        for config_path in find_configfile_args(sys.argv[1:]):
            read_config(config_path)
