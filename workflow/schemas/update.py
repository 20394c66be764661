"""Make the JSON schema and the docs' tables of keys from the config's model, `_config.py`.

Run it after you change a key: `python workflow/schemas/update.py`. A test fails until you have.
"""

import json
import re
from dataclasses import fields
from pathlib import Path
from typing import Any

import yaml

from countbridge._config import Config, config_values
from countbridge._text.spec import TextSpec, flag_of

ROOT = Path(__file__).resolve().parents[2]
SECTIONS = {"counts": "config", "training": "config", "fit": "config", "levy": "hyperparameters"}
_LONGEST_DEFAULT = 60  # a longer one is left to the description


def schema() -> dict[str, Any]:
    """The schema, which editors use to complete and check config.yaml."""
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
    """What each file should hold. In a page of the docs, only its tables of keys are made here."""
    tables = [("config", _key_table("Key", Config(), config_values(Config())))]
    for section, page in SECTIONS.items():
        model, values = getattr(Config(), section), config_values(Config())[section]
        tables.append((page, _key_table(f"Under `{section}`", model, values)))
    tables.append(("your-corpus", _text_table()))

    files = {ROOT / "workflow/schemas/config.schema.json": json.dumps(schema(), indent=1) + "\n"}
    for page, rows in tables:
        path = ROOT / "docs" / f"{page}.md"
        before, header, rest = (files.get(path) or path.read_text()).partition(rows[0])
        if not header:
            raise LookupError(f"{path} has no table that starts with {rows[0]}")
        files[path] = before + "\n".join(rows) + re.sub(r"\A(\n\|.*)*", "", rest)
    return files


def _key_table(title: str, model: Any, defaults: dict[str, Any]) -> list[str]:
    rows = [f"| {title} | Default | Meaning |", "|---|---|---|"]
    for name, field in type(model).model_fields.items():
        key = field.alias or name
        rows.append(f"| `{key}` | {_as_typed(defaults[key])} | {field.description} |")
    return rows


def _text_table() -> list[str]:
    rows = ["| Under `text` | Flag | Meaning |", "|---|---|---|"]
    for field in fields(TextSpec):
        rows.append(
            f"| `{field.name}` | `{flag_of(field.name)}` | {field.metadata['description']} |"
        )
    return rows


def _as_typed(default: Any) -> str:
    if default in (None, []) or isinstance(default, dict):
        return ""
    text = yaml.safe_dump([default], default_flow_style=True).strip()[1:-1]
    return f"`{text}`" if len(text) <= _LONGEST_DEFAULT else ""


if __name__ == "__main__":
    for file, content in generated_files().items():
        file.write_text(content)
