"""Generate the reference pages and the config's JSON schema from the code.

The pages are plain Markdown, so that they also read well on GitHub. tests/test_docs.py fails if
they are out of date.
"""

import inspect
import json
import os
import re
import textwrap
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from dataclasses import fields
from io import StringIO
from pathlib import Path
from typing import Any
from unittest import mock

import yaml

import countbridge as cb
from countbridge._cli.main import _COMMANDS, main
from countbridge._config import Config, config_values
from countbridge._text.spec import TextSpec, text_flag

ROOT = Path(__file__).resolve().parents[1]
START, END = "<!-- website/reference.py writes from here -->", "<!-- to here -->"
PUBLIC = {
    "Vectors": ["Space", "Components", "read_vectors", "write_vectors", "train", "count"],
    "Maps and out-of-vocabulary words": ["fit", "load", "Bridge", "Induced", "solve"],
    "Texts": ["tokenize", "TextVectorizer"],
    "Static sentence encoders": ["distill", "StaticEncoder"],
    "Evaluation": ["evaluate", "compare", "Comparison"],
    "Alignment": ["align", "Alignment"],
    "Semantic change": ["contrast", "Contrast", "WordVectors"],
    "Errors": ["CountbridgeError", "CountbridgeWarning"],
}
SHARED_OPTIONS = "reading the corpus", "reading vectors"
MAX_DEFAULT_LENGTH = 60  # a longer default would not fit in the table


def python_reference() -> Iterator[str]:
    for title, names in PUBLIC.items():
        yield f"## {title}"
        for name in names:
            public = getattr(cb, name)
            yield f"### {name}"
            if inspect.isfunction(public) or public in (cb.Space, cb.TextVectorizer):
                yield f"`cb.{name}{format_signature(public)}`"
            yield from format_docstring(public)
            for member_name in vars(public) if inspect.isclass(public) else ():
                if not member_name.startswith(("_", "set_")):
                    yield f"#### {name}.{member_name}"
                    if callable(member := getattr(public, member_name)):
                        yield f"`{member_name}{format_signature(member)}`"
                    yield from format_docstring(member)


def format_signature(function: Any) -> str:
    """Format a signature without annotations, which would name private types."""
    parameters = inspect.signature(function).parameters.values()
    untyped = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return str(inspect.Signature(untyped))


def format_docstring(public: Any) -> Iterator[str]:
    """Convert a Google-style docstring to Markdown blocks."""
    for block in re.split(r"\n\n(?=\S)", inspect.getdoc(public) or ""):
        title, _, indented = block.partition(":\n")
        body = textwrap.dedent(indented)
        if title in ("Args", "Attributes", "Raises"):
            entries = [" ".join(entry.split()) for entry in re.split(r"\n(?=\S)", body)]
            yield f"**{'Parameters' if title == 'Args' else title}**"
            yield "\n".join("- `{}`: {}".format(*entry.split(": ", 1)) for entry in entries)
        elif title in ("Returns", "References"):
            yield from (f"**{title}**", body)
        elif title == "Example":
            yield f"```pycon\n{re.sub(' *# doctest.*', '', body)}\n```"
        else:
            yield block


def command_reference() -> Iterator[str]:
    shared = {}
    for command in _COMMANDS:
        purpose, example, *groups = help_text(command).strip().split("\n\n")
        by_title = {group.partition(":")[0]: group for group in groups}
        used = {title: by_title.pop(title) for title in SHARED_OPTIONS if title in by_title}
        shared |= used
        yield from (f"## {command}", purpose, code_block(example, *by_title.values()))
        if used:
            links = (f"[{title}](#{title.replace(' ', '-')})" for title in used)
            yield f"It also takes the options for {' and for '.join(links)}."
    for title, group in shared.items():
        yield from (f"## {title.capitalize()}", code_block(group))


def help_text(command: str) -> str:
    width = mock.patch.dict(os.environ, COLUMNS="82")
    with width, redirect_stdout(StringIO()) as printed, suppress(SystemExit):
        main([command, "--help"])
    return printed.getvalue()


def code_block(*groups: str) -> str:
    return "```text\n" + "\n\n".join(groups) + "\n```"


def config_reference() -> Iterator[str]:
    config, values = Config(), config_values(Config())
    yield from ("## Top-level keys", key_table(config, values))
    yield from ("## Under `text`", "These are also command-line flags and Python keywords.")
    rows = [
        f"| `{field.name}` | `{text_flag(field.name)}` | {field.metadata['description']} |"
        for field in fields(TextSpec)
    ]
    yield "\n".join(["| Key | Flag | Meaning |", "|---|---|---|", *rows])
    for section in "counts", "training", "fit", "levy":
        yield from (f"## Under `{section}`", key_table(getattr(config, section), values[section]))


def key_table(model: Any, defaults: dict[str, Any]) -> str:
    rows = ["| Key | Default | Meaning |", "|---|---|---|"]
    for name, field in type(model).model_fields.items():
        key = field.alias or name
        rows.append(f"| `{key}` | {format_default(defaults[key])} | {field.description} |")
    return "\n".join(rows)


def format_default(default: Any) -> str:
    if default in (None, []) or isinstance(default, dict):
        return ""
    text = yaml.safe_dump([default], default_flow_style=True).strip()[1:-1]
    return f"`{text}`" if len(text) <= MAX_DEFAULT_LENGTH else ""


def schema() -> dict[str, Any]:
    """Build the JSON schema with which editors complete and check config.yaml."""
    json_schema = Config.model_json_schema()
    for model in (json_schema, *json_schema["$defs"].values()):
        keys = model["properties"]
        for name, key in keys.items():
            if key.get("type") == "array":  # a single value is also accepted
                items = key.pop("items")
                del key["type"]
                keys[name] = key | {"anyOf": [{"type": "array", "items": items}, items]}
    return json_schema


def generated_files() -> dict[Path, str]:
    """Return the content of each generated file. Text outside START and END is preserved."""
    files = {ROOT / "workflow/schemas/config.schema.json": json.dumps(schema(), indent=1) + "\n"}
    pages = {"python": python_reference, "commands": command_reference, "config": config_reference}
    for name, blocks in pages.items():
        page = ROOT / "docs/reference" / f"{name}.md"
        text = page.read_text("utf-8")
        generated = "\n\n".join([START, *blocks(), END])
        files[page] = text.partition(START)[0] + generated + text.partition(END)[2]
    return files


if __name__ == "__main__":
    for file, content in generated_files().items():
        file.write_text(content, "utf-8")
