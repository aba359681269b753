"""Spans of time, as users write them: 90m, 12h, 7d."""

import re
from datetime import timedelta
from typing import Annotated

from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

SECONDS = {"w": 604_800, "d": 86_400, "h": 3_600, "m": 60, "s": 1}
PATTERN = r"^\s*(\d{1,6}(?:\.\d+)?)\s*([wdhms])\s*$"
LONGEST = timedelta(days=36_500)


def parse_span(text: object) -> timedelta:
    if isinstance(text, timedelta):
        return text
    if match := re.match(PATTERN, str(text)):
        span = timedelta(seconds=float(match[1]) * SECONDS[match[2]])
        if timedelta(0) < span <= LONGEST:
            return span
    raise ValueError(f"'{text}' is not a span of up to 100 years; write one like 90m, 12h or 7d")


def format_span(span: timedelta) -> str:
    seconds = span.total_seconds()
    unit = next((unit for unit in "dhm" if seconds % SECONDS[unit] == 0), "s")
    return f"{seconds / SECONDS[unit]:.12g}{unit}"


Span = Annotated[
    timedelta,
    PlainValidator(parse_span),
    PlainSerializer(format_span),
    WithJsonSchema({"type": "string", "pattern": PATTERN, "title": "span"}),
]
