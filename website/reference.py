"""Make the reference pages from the docstrings, the command line and the config's model.

It also makes the config's JSON schema. A test fails until you have run it after a change.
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
from countbridge._text.spec import TextSpec, flag_of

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
LONGEST_DEFAULT = 60  # a longer one is left to the description


def python_reference() -> Iterator[str]:
    for title, objects in PUBLIC.items():
        yield f"## {title}"
        for each in objects:
            yield f"### {each.__name__}"
            if inspect.isfunction(each) or each in (cb.Space, cb.TextVectorizer):
                yield f"`cb.{each.__name__}{signature(each)}`"
            yield from docstring(each)
            for name in vars(each) if inspect.isclass(each) else ():
                if not name.startswith(("_", "set_")):
                    yield f"#### {each.__name__}.{name}"
                    if callable(member := getattr(each, name)):
                        yield f"`{name}{signature(member)}`"
                    yield from docstring(member)


def signature(function: Any) -> str:
    """Without annotations, since the docstring says in words what each argument may be."""
    arguments = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in arguments if each.name != "self"]
    return str(inspect.Signature(bare))


def docstring(thing: Any) -> Iterator[str]:
    """Its paragraphs and Google-style sections, as Markdown."""
    for part in re.split(r"\n\n(?=\S)", inspect.getdoc(thing) or ""):
        title, _, rest = part.partition(":\n")
        body = textwrap.dedent(rest)
        if title in ("Args", "Attributes"):
            entries = (
                " ".join(each.split()).split(": ", 1) for each in re.split(r"\n(?=\S)", body)
            )
            yield "**Arguments**" if title == "Args" else "**Attributes**"
            yield "\n".join(f"- `{name}`: {text}" for name, text in entries)
        elif title == "Returns":
            yield f"**Returns.** {body}"
        elif title == "Example":
            yield f"```pycon\n{re.sub(' *# doctest.*', '', body)}\n```"
        else:
            yield part


def command_reference() -> Iterator[str]:
    shared = {}
    for command in _COMMANDS:
        purpose, example, *groups = help_text(command).strip().split("\n\n")
        by_title = {group.partition(":")[0]: group for group in groups}
        taken = {title: by_title.pop(title) for title in SHARED_OPTIONS if title in by_title}
        shared |= taken
        yield from (f"## {command}", purpose, as_printed(example, *by_title.values()))
        if taken:
            links = (f"[{title}](#{title.replace(' ', '-')})" for title in taken)
            yield f"It also takes the options for {' and for '.join(links)}."
    for title, group in shared.items():
        yield from (f"## {title.capitalize()}", as_printed(group))


def help_text(command: str) -> str:
    width = mock.patch.dict(os.environ, COLUMNS="82")
    with width, redirect_stdout(StringIO()) as printed, suppress(SystemExit):
        main([command, "--help"])
    return printed.getvalue()


def as_printed(*groups: str) -> str:
    return "```text\n" + "\n\n".join(groups) + "\n```"


def config_reference() -> Iterator[str]:
    config, values = Config(), config_values(Config())
    yield from ("## Keys at the top", key_table(config, values))
    yield from ("## Under `text`", "The commands take these as flags, and Python as keywords.")
    rows = [
        f"| `{field.name}` | `{flag_of(field.name)}` | {field.metadata['description']} |"
        for field in fields(TextSpec)
    ]
    yield "\n".join(["| Key | Flag | Meaning |", "|---|---|---|", *rows])
    for section in "counts", "training", "fit", "levy":
        yield from (f"## Under `{section}`", key_table(getattr(config, section), values[section]))


def key_table(model: Any, defaults: dict[str, Any]) -> str:
    rows = ["| Key | Default | Meaning |", "|---|---|---|"]
    for name, field in type(model).model_fields.items():
        key = field.alias or name
        rows.append(f"| `{key}` | {as_typed(defaults[key])} | {field.description} |")
    return "\n".join(rows)


def as_typed(default: Any) -> str:
    if default in (None, []) or isinstance(default, dict):
        return ""
    text = yaml.safe_dump([default], default_flow_style=True).strip()[1:-1]
    return f"`{text}`" if len(text) <= LONGEST_DEFAULT else ""


def schema() -> dict[str, Any]:
    """What editors use to complete and check config.yaml."""
    found = Config.model_json_schema()
    for model in (found, *found["$defs"].values()):
        keys = model["properties"]
        for name, key in keys.items():
            if key.get("type") == "array":  # one value may stand for a list of it
                items = key.pop("items")
                del key["type"]
                keys[name] = key | {"anyOf": [{"type": "array", "items": items}, items]}
    return found


def generated_files() -> dict[Path, str]:
    """What each file should hold. A page keeps what stands outside the two marks."""
    files = {ROOT / "workflow/schemas/config.schema.json": json.dumps(schema(), indent=1) + "\n"}
    pages = {"python": python_reference, "commands": command_reference, "config": config_reference}
    for name, blocks in pages.items():
        page = ROOT / "docs/reference" / f"{name}.md"
        text = page.read_text("utf-8")
        made = "\n\n".join([START, *blocks(), END])
        files[page] = text.partition(START)[0] + made + text.partition(END)[2]
    return files


if __name__ == "__main__":
    for file, content in generated_files().items():
        file.write_text(content, "utf-8")
