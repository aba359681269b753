"""One spelling for each value. Rules run on a column's distinct values, which are usually few."""

import json
import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, time
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from caseward.process.columns import Columns

GROUPING = "[ '\u00a0\u202f]"
MARKED_NUMBER = rf"^-?\d+(?:(?:[.,]|{GROUPING})\d+)+$"
# 1,234 and 1.234 match neither: each could be a thousand or a little over one.
COMMA_DECIMAL = (
    r"^-?(?:\d+,(?:\d{1,2}|\d{4,})|(?:0|\d{4,}),\d+"
    rf"|[1-9]\d{{0,2}}(?:(?:\.|{GROUPING})\d{{3}})+,\d+)$"
)
POINT_DECIMAL = r"^-?(?:\d+\.(?:\d{1,2}|\d{4,})|(?:0|\d{4,})\.\d+|[1-9]\d{0,2}(?:,\d{3})+\.\d+)$"
GROUPED_BY_POINTS = r"^-?[1-9]\d{0,2}(?:(?:\.\d{3})+|,\d{3})$"
GROUPED_BY_COMMAS = r"^-?[1-9]\d{0,2}(?:,\d{3})+$"

ODD_SPELLING = (
    r"^(?:True|TRUE|False|FALSE|-?\d[.,]\d+[eE][-+]?\d\d?|-?\d[eE][-+]\d\d?"
    "|\u2212[\\d.,]+|[\\d.,]+[.,]\\d+-|-?\\d{1,3}(?:[\u00a0\u202f]\\d{3})+)$"
)

# price-parser finds a number in any text, so it gets only those that are a currency and a number.
CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|BRL|MXN|SEK|NOK|DKK|PLN|CZK|kr\.?|zł|Kč)"
DIGITS = r"[-\x{2212}]?\d(?:[\d.,'\pZ]*\d)?-?"
AMOUNT = rf"^[-\x{{2212}}(]?(?:{CURRENCY}\pZ*{DIGITS}|{DIGITS}\pZ*{CURRENCY})\)?$"

TIME_WITH_OFFSET = r"^\d{4}-\d\d-\d\d[T ][\d:.]+(?:Z|[+-]\d\d:?\d\d)$"
NO_TEXTS = pa.array([], pa.string())

Rewrite = Callable[[pa.Array], pa.Array]


def matches(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(texts, pattern).fill_null(False)


def rewrite(texts: pa.Array, which: str | pa.Array, change: Rewrite) -> pa.Array:
    """Changes the texts that match a pattern, or a mask."""
    mask = matches(texts, which) if isinstance(which, str) else which
    return pc.replace_with_mask(texts, mask, change(texts.filter(mask))) if mask.true_count else texts


def together(change: Rewrite, columns: Sequence[pa.Array]) -> list[pa.Array]:
    """For a change of each text by itself. Every call compiles its pattern, which outweighs a few rows."""
    changed, start, parts = change(pa.concat_arrays([NO_TEXTS, *columns])), 0, []
    for column in columns:
        parts.append(changed.slice(start, len(column)))
        start += len(column)
    return parts


def each(change: Callable[[str], str]) -> Rewrite:
    return lambda texts: pa.array(map(change, texts.to_pylist()), pa.string())


def replacing(pattern: str, replacement: str) -> Rewrite:
    return lambda texts: pc.replace_substring_regex(texts, pattern, replacement)


without_last_zeros = replacing(r"\.0*$|(\.\d*[1-9])0+$", r"\1")


def spell(value: object) -> str:
    """A typed value as text."""
    match value:
        case str():
            return value
        case float():
            return np.format_float_positional(value, trim="-")
        case date() | time():
            return value.isoformat()
        case bytes():
            return value.decode(errors="backslashreplace")
        case bool() | list() | dict():
            return json.dumps(value, ensure_ascii=False, default=spell)
    return str(value)


def as_text(values: pa.Array) -> pa.Array:
    """A typed column as text, spelt as `spell` does."""
    kind, types = values.type, pa.types
    if types.is_dictionary(kind):
        return as_text(values.dictionary).take(values.indices)
    if types.is_timestamp(kind):
        texts = values.cast(pa.timestamp("us", kind.tz and "UTC"), safe=False).cast(pa.string())
        return pc.replace_substring(pc.replace_substring(texts, ".000000", ""), " ", "T")
    if types.is_floating(kind):
        texts = pc.if_else(pc.is_nan(values), None, values).cast(pa.string())
        return rewrite(texts, "e", each(lambda text: spell(float(text))))
    if types.is_decimal(kind):
        return without_last_zeros(values.cast(pa.string()))
    if not (types.is_nested(kind) or types.is_duration(kind) or isinstance(kind, pa.BaseExtensionType)):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return values.cast(pa.string())
    return pa.array([None if value is None else spell(value) for value in values.to_pylist()], pa.string())


def distinct_texts(values: pa.Array, columns: Columns) -> tuple[pa.Array, pa.Array]:
    """A column's distinct values, trimmed and with null for a missing one; and each row's index."""
    if not (pa.types.is_primitive(values.type) or values.type == pa.string()):
        values = as_text(values)
    encoded = pc.dictionary_encode(values)
    texts = trimmed(as_text(encoded.dictionary), columns)
    accented = pc.invert(pc.string_is_ascii(texts)).fill_null(False)
    return rewrite(texts, accented, each(lambda text: unicodedata.normalize("NFC", text))), encoded.indices


def trimmed(texts: pa.Array, columns: Columns) -> pa.Array:
    texts = pc.utf8_trim_whitespace(texts)
    missing = pc.is_in(texts, pa.array(["", *map(str.strip, columns.missing)]))
    return pc.if_else(missing, None, texts) if missing.true_count else texts


def as_name(texts: pa.Array) -> pa.Array:
    """Ids and activities stay as written, except for the `.0` that a spreadsheet adds."""
    return rewrite(texts, r"^-?\d+[.,]00?$", replacing(r"[.,]0+$", ""))


def stored_ids(texts: list[str], columns: Columns) -> list[str | None]:
    """Case ids as events have them."""
    return names_of(pa.array(texts, pa.string()), columns).to_pylist()


def names_of(texts: pa.Array, columns: Columns) -> pa.Array:
    distinct, indices = distinct_texts(texts, columns)
    return as_name(distinct).take(indices)


def as_attribute(texts: pa.Array, decimal: str | None) -> pa.Array:
    return as_attributes([texts], decimal)[0]


def as_attributes(columns: Sequence[pa.Array], decimal: str | None) -> list[pa.Array]:
    """Each column settles its own decimal mark."""
    amounts = each(lambda text: _amount(text, decimal))
    columns = together(lambda texts: in_usual_spelling(rewrite(texts, AMOUNT, amounts)), columns)
    are_times = together(lambda texts: matches(texts, TIME_WITH_OFFSET), columns)
    are_numbers = together(lambda texts: matches(texts, MARKED_NUMBER), columns)
    return [
        rewrite(rewrite(texts, times, _in_utc), numbers, lambda found: _plain_numbers(found, decimal))
        for texts, times, numbers in zip(columns, are_times, are_numbers, strict=True)
    ]


def in_usual_spelling(texts: pa.Array) -> pa.Array:
    """TRUE, 1.2E+03, the typographic minus, an ERP's 12.50- and thousands set off by a no-break space."""

    def respell(text: str) -> str:
        if text.isalpha():
            return text.lower()
        if "e" in text.lower():
            return f"{Decimal(text.replace(',', '.')).normalize():f}"
        digits = "".join(text.strip("-\u2212").split())
        return f"-{digits}" if text != text.strip("-\u2212") else digits

    return rewrite(texts, ODD_SPELLING, each(respell))


def with_decimal_point(numbers: pa.Array) -> pa.Array:
    """Respells the numbers whose decimal mark is beyond doubt."""
    numbers = rewrite(numbers, COMMA_DECIMAL, _from_decimal_comma)
    return rewrite(numbers, POINT_DECIMAL, lambda texts: pc.replace_substring(texts, ",", ""))


def _amount(text: str, decimal: str | None) -> str:
    """Without its currency. The library drops a minus, and reads 0.125 as 125."""
    from price_parser import Price

    if marked := re.search(r"(?<![\d.,])0([.,])|([.,])(?:\d\d?|\d{4,})\D*$", text):
        decimal = marked[1] or marked[2]
    amount = Price.fromstring(text, decimal_separator=decimal).amount
    if amount is None or re.fullmatch(r"[A-Z]{3}\d+", text):  # USD1042 is rather a reference.
        return text
    return format((-amount if re.search("[-\u2212(]", text) else amount).normalize(), "f")


def _plain_numbers(numbers: pa.Array, decimal: str | None) -> pa.Array:
    if decimal is None:
        comma, point = (matches(numbers, mark).true_count for mark in (COMMA_DECIMAL, POINT_DECIMAL))
        decimal = "," if comma and not point else "." if point and not comma else None
    if decimal == ",":
        doubtful = matches(numbers, GROUPED_BY_POINTS)
        return as_name(rewrite(with_decimal_point(numbers), doubtful, _from_decimal_comma))
    if decimal == ".":
        return as_name(rewrite(numbers, f"{GROUPED_BY_COMMAS}|{POINT_DECIMAL}", replacing(",", "")))
    return as_name(with_decimal_point(numbers))


def _from_decimal_comma(numbers: pa.Array) -> pa.Array:
    return pc.replace_substring(pc.replace_substring_regex(numbers, rf"\.|{GROUPING}", ""), ",", ".")


def _in_utc(times: pa.Array) -> pa.Array:
    try:
        return as_text(times.cast(pa.timestamp("us", "UTC")))
    except pa.ArrowInvalid:
        return times
