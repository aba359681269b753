"""A proposal as a commented process file."""

import sys
from textwrap import indent
from typing import Any

import yaml

from caseward.proposal.proposal import Proposal

STEPS = {
    "object_type": "Each object of this type is a case.",
    "explode": "Each item of these nested lists is a row.",
    "cases": "Each case's attributes come from this table.",
    "skip": "Rows with these values are no events.",
    "times": "One row per case: each of these times is an event.",
    "clocks": "The column with each date's time of day.",
    "audit": "Changes of the status are the activities. Changes of `attributes` hold from then on.",
    "names": "What these activities are called.",
    "drop": "Not stored, since they are filled in or changed after the event.",
    "order": "Events of the same time are sorted by this column.",
    "newest_first": "The file runs backwards, so ties are read from the bottom up.",
}


def process_file(proposal: Proposal, log_name: str) -> str:
    settings, question = proposal.settings, proposal.question
    balance = f"In the log, the answer is yes for {question.share:.0%} of the cases that have one."
    if not question.is_useful:
        balance += " That is too one-sided to learn from: ask another question, or use a longer log."
    blocks = [
        _comment(
            f"Proposed by `caseward init` from {log_name}: {proposal.events:,} events, "
            f"{proposal.cases:,} cases.",
            "Everything here is a guess from the data. Correct what you know better.",
        )
        + _block(settings, "name"),
        _comment("Where the daily run looks for new files, relative to this one.")
        + _block(settings, "source"),
        _comment("How to read the log. `timezone` is the zone of times that carry no offset.")
        + _columns(settings["columns"]),
        _comment(
            "What each delivery should hold, in the names and arguments of Great Expectations.",
            "`on_failure` is `warn` (an alert), `quarantine` (the unexpected rows) or `hold` (all of it).",
        )
        + _block(settings, "expectations"),
        _comment(
            "A case is over when its latest event is one of `activities`, or after `idle` without any.",
            *["It is over for good with one of `once`, though work may go on."]
            * ("once" in settings["complete"]),
        )
        + _block(settings, "complete"),
        _comment("What is predicted. Put your own deadline or question here.", balance)
        + _block(settings, "predict"),
        _comment(
            "What the model may know, besides activities and times: `case` columns as they are at the",
            "first event, `event` columns all along. Remove any that your system fills in afterwards.",
        )
        + _block(settings, "features"),
    ]
    if proposal.left_out:
        reasons = (f"  {name}: {reason}" for name, reason in proposal.left_out.items())
        blocks.append(_comment("Left out:", *reasons))
    return "\n".join(blocks)


def _columns(columns: dict[str, Any]) -> str:
    """With each step of the shape explained, since nobody has asked for it."""
    text = _block({"columns": {key: columns[key] for key in columns if key != "shape"}}, "columns")
    if "shape" not in columns:
        return text
    steps = (_comment(STEPS[key]) + _setting(key, value) for key, value in columns["shape"].items())
    return f"{text}  shape:\n{indent(''.join(steps), '    ')}"


def _setting(name: str, value: Any) -> str:
    """One setting a line, with its list or its own settings on that line."""
    return f"{name}: {_yaml([value], flow=True).strip()[1:-1]}\n"


def _block(settings: dict[str, Any], key: str) -> str:
    value = settings[key]
    if isinstance(value, list):
        return f"{key}:\n" + "".join(f"  - {_yaml(item, flow=True)}" for item in value)
    if not isinstance(value, dict):
        return _yaml({key: value}, flow=False)
    lines = (f"  {_setting(name, item)}" for name, item in value.items())
    return f"{key}:\n{''.join(lines)}"


def _yaml(value: Any, flow: bool) -> str:
    return yaml.dump(
        value, Dumper=_Dumper, default_flow_style=flow, allow_unicode=True, width=sys.maxsize, sort_keys=False
    )


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, None if text.isprintable() else '"')


_Dumper.add_representer(str, _Dumper.represent_text)


def _comment(*lines: str) -> str:
    printable = ("".join(sign if sign.isprintable() else " " for sign in line) for line in lines)
    return "".join(f"# {line}\n" for line in printable)
