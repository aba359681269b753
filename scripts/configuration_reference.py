"""Writes docs/configuration.md from the settings' types and docstrings. Run it by `make docs`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from caseward.process import Process
from caseward.process.scenarios import Scenario

PAGE = Path(__file__).parents[1] / "docs" / "configuration.md"
INTRODUCTION = """# Configuration

<!-- Written by `make docs` from the settings' types. Edit their docstrings, not this page. -->

A process file is YAML, and its paths are relative to it. An unknown key is an error that suggests the \
nearest one. A span is written `30s`, `90m`, `12h`, `7d` or `2w`. A file may have up to 1 MB, 50 levels of \
nesting and 100,000 values.

See what follows from editing [`predict` or `features`](retraining.md#after-an-edit-of-the-process-file), \
and of [`columns`](sources.md).

| Variable | Default |
|---|---|
| `CASEWARD_HOME` | `.caseward` in the working directory. It holds the embedded database and the demo's \
Airflow. |
| `CASEWARD_API_TOKEN` | None: the [scoring service](service.md) does not start. |
| `CASEWARD_BASE_URL` | Airflow's `[api] base_url`. Links in Slack begin with it. |
| `CASEWARD_DATABASE_URL` | The embedded PostgreSQL, started on first use. |
| `CASEWARD_PROCESSES` | `include/processes` |
| `CASEWARD_RETRAIN_QUEUE` | Airflow's default queue. `update.queue` overrules it. |
| `CASEWARD_SLACK_WEBHOOK_URL` | None: alerts are stored and shown, not sent. |
| `CASEWARD_SLACK_BOT_TOKEN`, `CASEWARD_WEBHOOK_URL`, `CASEWARD_WEBHOOK_SECRET` | None. See \
[Alerts](alerts.md). |

Under Airflow, the connections `caseward_db` and `caseward_slack` take the place of the two URLs when they \
exist. The Slack connection has the whole URL as its password.
"""
WORDS = {"string": "text", "integer": "whole number", "boolean": "true or false", "object": "map"}
Schema = dict[str, Any]


def reference() -> str:
    tables = []
    for title, path, settings in (("The process file", "", Process), ("A scenario", "scenario.", Scenario)):
        schema = settings.model_json_schema()
        tables += blocks(title, path, schema, schema["$defs"], {"Scenario": "a scenario"})
    return "\n".join([INTRODUCTION, *tables])


def blocks(title: str, path: str, block: Schema, defined: Schema, seen: dict[str, str]) -> Iterator[str]:
    """The table of one block's keys, then those of the blocks inside it. `seen` has each block's title."""
    keys, rows = dict(block["properties"]), [f"## {title}", ""]
    if base := next((name for name in seen if extends(block, defined.get(name))), None):
        rows += [f"The keys of {seen[base]}, and:", ""]
        keys = {key: field for key, field in keys.items() if key not in defined[base]["properties"]}
    rows += ["| Key | Value | Default | Meaning |", "|---|---|---|---|"]
    for key, field in keys.items():
        default = "required" if key in block.get("required", ()) else shown_default(field.get("default"))
        meaning = " ".join(field.get("description", "").split()).replace("|", "\\|")
        rows.append(f"| `{key}` | {kind(field, defined)} | {default} | {meaning} |")
    yield "\n".join(rows) + "\n"
    # A block that occurs at several depths, as `features` does, is listed at the outermost.
    inner = []
    for key, field in keys.items():
        for name in inner_blocks(field):
            if name not in seen and defined[name].get("properties"):
                seen[name] = f"`{path}{key}`"
                inner.append((name, key))
    for name, key in inner:
        yield from blocks(seen[name], f"{path}{key}.", defined[name], defined, seen)


def extends(block: Schema, base: Schema | None) -> bool:
    """Whether the block has all of another's keys, with the same meanings, and more."""
    ours, theirs = block["properties"], (base or {}).get("properties", {})
    return 1 < len(theirs) < len(ours) and all(ours.get(key) == field for key, field in theirs.items())


def inner_blocks(field: Schema) -> Iterator[str]:
    if "$ref" in field:
        yield field["$ref"].rpartition("/")[2]
    for part in (*field.get("anyOf", ()), field.get("items"), field.get("additionalProperties")):
        if isinstance(part, dict):
            yield from inner_blocks(part)


def kind(field: Schema, defined: Schema) -> str:
    if "anyOf" in field:
        kinds = (kind(option, defined) for option in field["anyOf"] if option.get("type") != "null")
        return " or ".join(dict.fromkeys(kinds))
    if "$ref" in field:
        return "block"
    if "enum" in field or "const" in field:
        return ", ".join(f"`{choice}`" for choice in field.get("enum") or [field["const"]])
    if field.get("type") == "array":
        return f"list of {kind(field.get('items', {}), defined)}"
    if field.get("title") == "span":
        return "span"
    return WORDS.get(field.get("type", ""), field.get("format") or field.get("type") or "any")


def shown_default(value: Any) -> str:
    if value is None or value == [] or isinstance(value, dict):
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


if __name__ == "__main__":
    PAGE.write_text(reference())
