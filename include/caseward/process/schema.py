"""JSON Schemas of the settings files, for editors."""

from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from caseward.process.loading import SHAPE
from caseward.process.scenarios import SCENARIOS

SHAPES: dict[str, TypeAdapter[Any]] = {"process": SHAPE, "scenarios": SCENARIOS}


def json_schema(kind: str) -> dict[str, Any]:
    return {"$schema": GenerateJsonSchema.schema_dialect} | SHAPES[kind].json_schema()
