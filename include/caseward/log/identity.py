"""The key of an event: the first 16 bytes of the SHA-256 of a canonical text, in hexadecimal.

Stores keep keys for ever. Any change to the text makes every stored event look new, so it is
specified in docs/logs.md and pinned by a test.
"""

import binascii
from collections.abc import Mapping
from hashlib import sha256

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from caseward.log.times import read_usual_times
from caseward.log.values import (
    MARKED_NUMBER,
    in_usual_spelling,
    matches,
    rewrite,
    together,
    with_decimal_point,
    without_last_zeros,
)

BETWEEN = "\0"  # No stored value holds it.
DATE = (
    r"^(?:\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|\d{4}[-/.]\d\d?[-/.]\d|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4})(?:$|[T ,])"
)


class Keys:
    """Gives keys to the rows of one source, numbering those that repeat an earlier text."""

    def __init__(self) -> None:
        self._seen = np.empty(0, np.uint64)  # The first 8 bytes of each digest so far, sorted.

    def of(self, texts: pa.Array) -> pa.Array:
        digests = _digests(texts)
        earlier = self._count_earlier(digests[:, 0])
        if len(repeats := np.flatnonzero(earlier)):
            occurrence = pa.array(earlier[repeats] + 1).cast(pa.string())
            digests[repeats] = _digests(_joined(texts.take(repeats), "", occurrence))
        return _hexadecimal(digests)

    def _count_earlier(self, digests: np.ndarray) -> np.ndarray:
        order = np.argsort(digests, kind="stable")
        ordered = digests[order]
        in_earlier_batches = self._seen.searchsorted(ordered, "right") - self._seen.searchsorted(ordered)
        earlier = np.empty(len(digests), np.int64)
        earlier[order] = in_earlier_batches + np.arange(len(ordered)) - ordered.searchsorted(ordered)
        self._seen = np.concatenate([self._seen, ordered])
        self._seen.sort(kind="stable")  # Merges the two sorted runs in one pass.
        return earlier


def keys_of_ids(column: str, ids: pa.Array) -> pa.Array:
    """Another column's ids may have the same values, and stand for other events."""
    return _hexadecimal(_digests(_joined("id", column, ids)))


def keys_of_steps(case: pa.Array, activity: pa.Array) -> pa.Array:
    """For a source in which an activity occurs at most once in a case."""
    return _hexadecimal(_digests(_joined("step", case, activity)))


def content_texts(
    case: pa.Array, activity: pa.Array, time: np.ndarray, attributes: Mapping[str, tuple[pa.Array, pa.Array]]
) -> pa.Array:
    """Each attribute comes as its distinct values and each row's index into them."""
    parts = [case, activity, pa.array(time.view(np.int64)).cast(pa.string())]
    names = sorted(attributes)
    comparable = _comparable([attributes[name][0] for name in names])
    for name, texts in zip(names, comparable, strict=True):
        parts.append(_joined(name, texts).take(attributes[name][1]))
    return pc.binary_join_element_wise(*parts, BETWEEN, null_handling="skip")


def rejected_text(row: Mapping[str, str]) -> str:
    cells = sorted((name.strip().casefold(), text.strip()) for name, text in row.items() if text.strip())
    return BETWEEN.join(["", "rejected", *(part for cell in cells for part in cell)])


def _comparable(columns: list[pa.Array]) -> list[pa.Array]:
    """Evens out what a spreadsheet respells when it saves a file again. No column affects another."""
    columns = together(in_usual_spelling, columns)
    are_dates = together(lambda texts: matches(texts, DATE), columns)
    columns = [rewrite(*each, _comparable_dates) for each in zip(columns, are_dates, strict=True)]
    return together(lambda texts: rewrite(texts, MARKED_NUMBER, _comparable_numbers), columns)


def _comparable_numbers(numbers: pa.Array) -> pa.Array:
    numbers = with_decimal_point(numbers)
    return rewrite(
        numbers, r"^-?\d+[.,]\d+$", lambda texts: without_last_zeros(pc.replace_substring(texts, ",", "."))
    )


def _comparable_dates(texts: pa.Array) -> pa.Array:
    """Of day and month, the smaller counts as the month, so that their order does not matter."""
    times = read_usual_times(texts, lambda: True).values
    if len(left := np.flatnonzero(np.isnat(times))):
        times[left] = read_usual_times(texts.take(left), lambda: False).values
    years, months, days = (times.astype(f"datetime64[{unit}]") for unit in "YMD")
    month, day = (months - years).view(np.int64), (days - months).view(np.int64)
    swapped = years + day.view("timedelta64[M]") + month.view("timedelta64[D]") + (times - days)
    micros = pa.array(np.where(day < month, swapped, times).view(np.int64), mask=np.isnat(times))
    return pc.coalesce(micros.cast(pa.string()), texts)


def _joined(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, BETWEEN)


def _digests(texts: pa.Array) -> np.ndarray:
    encoded = texts.cast(pa.binary()).to_numpy(zero_copy_only=False)
    digests = b"".join([sha256(text).digest() for text in encoded])
    return np.frombuffer(digests, np.uint64).reshape(-1, 4)[:, :2].copy()


def _hexadecimal(digests: np.ndarray) -> pa.Array:
    offsets = np.arange(len(digests) + 1, dtype=np.int32) * 32
    characters = binascii.hexlify(digests.tobytes())
    return pa.StringArray.from_buffers(len(digests), pa.py_buffer(offsets), pa.py_buffer(characters))
