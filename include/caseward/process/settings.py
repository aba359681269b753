"""The base of every block of settings."""

import ast
import inspect
from collections.abc import Iterable
from datetime import timedelta
from difflib import get_close_matches
from itertools import pairwise
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from caseward.process.spans import format_span


def nearest(word: str, known: Iterable[str]) -> str:
    """A hint for a misspelt name: the nearest known one, or else the choices."""
    choices = list(known)
    if close := get_close_matches(word.lower(), choices, n=1):
        return f"did you mean '{close[0]}'?"
    return f"choose from: {', '.join(choices)}" if choices else "this block takes no settings"


def _field_docstrings(settings: type[BaseModel]) -> dict[str, str]:
    """Pydantic could read them, but does so on import, which would slow every parse of a DAG file."""
    found = {}
    for owner in reversed(settings.__mro__[: settings.__mro__.index(Settings)]):
        [definition] = ast.parse(inspect.getsource(owner)).body
        for statements in pairwise(ast.iter_child_nodes(definition)):
            match statements:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[name] = inspect.cleandoc(text)
    return found


def _describe(schema: dict[str, Any], settings: type[BaseModel]) -> None:
    docstrings = _field_docstrings(settings)
    for name, field in settings.model_fields.items():
        described = schema["properties"][field.alias or name]
        if name in docstrings:
            described["description"] = docstrings[name]
        # Left alone, the schema would offer a span as P30D, which a process file does not accept.
        if isinstance(field.default, timedelta):
            described["default"] = format_span(field.default)
        elif isinstance(field.default, BaseModel):
            described.pop("default", None)


class Settings(BaseModel):
    """Immutable, and strict about its keys. A field's docstring is its entry in the reference."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        coerce_numbers_to_str=True,
        json_schema_extra=_describe,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in given:
                if key not in known:
                    raise ValueError(f"unknown key '{key}'; {nearest(str(key), known)}")
        return given
