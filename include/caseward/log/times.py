"""Times as users spell them, to UTC. A value's reading never depends on the rows around it,
except for the order of day and month, which is settled once for a whole source."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from caseward.log.raw import Unreadable, UnsettledDates
from caseward.log.time_words import offsets_of, worded_date
from caseward.log.values import each, matches, rewrite

NO_TIME = np.datetime64("NaT", "us")
ISO = r"^\d{4}-\d\d-\d\d"
ISO_CLOCK = r"[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?"
ISO_SPELLINGS = {rf"{ISO}(?:{ISO_CLOCK})?$": None, rf"{ISO}{ISO_CLOCK}(?:Z|[+-]\d\d(?::?\d\d)?)$": "UTC"}
DATE_AND_CLOCK = r"^(?P<date>.{6,30}?)(?:(?:[T:]|,?\s+)(?P<clock>\d\d?:\d\d.*))?$"
# A short year needs slashes or points: with dashes, 24-01-15 usually begins with the year.
DAY_AND_MONTH = r"^(?P<date>\d\d?[-/. ]+\d\d?[-/. ]+\d{4}|\d\d?[/.]\d\d?[/.]\d\d)"
DATES = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%d%b%Y", "%a %d %b %Y")
CLOCKS = ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f%p", "%I:%M%p")
# Dates, clocks and zones repeat where whole times do not, so each distinct part is read once.
PARTS = (
    r"^(?P<date>.{0,30}?\d.{0,30}?)(?:[\s,T:-]+(?P<clock>\d\d?[:.]\d\d(?:[:.]\d\d)?)(?P<fraction>[.,]\d+)?"
    r"[\s\pZ]*(?P<half>(?i:[ap]\.?[\s\pZ]?m\.?))?(?: Uhr)?\s*(?P<zone>[A-Z]{1,5})?"
    r"\s*(?P<offset>[+-][\d:]+)?(?: ?[\[(][\w/ ]+[\])])?(?P<year> \d{4})?)?$"
)
UNIX_TIME_WITHIN = r"^/Date\((\d+)(?:[+-]\d+)?\)/$|^(1\d{12})\d{3}(?:\d{3})?$"
SERIAL_OF_1970 = 25_569
STRAY_SHARE = 0.05


@dataclass
class Times:
    values: np.ndarray
    zoned: np.ndarray
    """Per value, whether it is in UTC already, and not a reading of the local clock."""

    def fill(self, where: np.ndarray, values: np.ndarray, zoned: bool | np.ndarray) -> None:
        self.values[where], self.zoned[where] = values, zoned

    def in_utc(self, zone: str) -> np.ndarray:
        """A repeated or skipped hour takes the offset from before the clock change."""
        if zone == "UTC":
            return self.values
        local = ~self.zoned & (self.values > np.datetime64("1000")) & (self.values < np.datetime64("9000"))
        codes, quarters = pd.factorize(self.values[local].astype("datetime64[15m]").view(np.int64))
        offsets = list(map(ZoneInfo(zone).utcoffset, (quarters * 900).astype("datetime64[s]").tolist()))
        values = self.values.copy()
        values[local] -= pa.array(offsets, pa.duration("us")).to_numpy()[codes]
        return values


def typed_times(values: pa.Array) -> Times:
    micros = values.cast(pa.timestamp("us", values.type.tz), safe=False).to_numpy(zero_copy_only=False)
    return Times(micros, np.full(len(values), values.type.tz is not None))


def read_times(
    texts: pa.Array, day_first: Callable[[], bool], time_format: str | None = None, zone: str = "UTC"
) -> Times:
    """NaT where a text is not a time. `day_first` is asked only if a date needs it."""
    times = read_usual_times(texts, day_first, time_format)
    if len(left := np.flatnonzero(np.isnat(times.values) & texts.is_valid().to_numpy(zero_copy_only=False))):
        encoded = pc.dictionary_encode(texts.take(left))
        rare, codes = _rare_spellings(encoded.dictionary, day_first, zone), encoded.indices.to_numpy()
        times.fill(left, rare.values[codes], rare.zoned[codes])
    return times


def read_usual_times(texts: pa.Array, day_first: Callable[[], bool], time_format: str | None = None) -> Times:
    """The spellings that an event's key evens out. One more here would change stored keys."""
    times = Times(np.full(len(texts), NO_TIME), np.zeros(len(texts), bool))
    if time_format:
        times = _by_format(texts, re.sub(r"[.,]%f", "%.f", time_format))
    present = texts.is_valid().to_numpy(zero_copy_only=False)
    for pattern, zone in ISO_SPELLINGS.items():
        if len(left := np.flatnonzero(np.isnat(times.values) & present)):
            rows = left[matches(texts.take(left), pattern).to_numpy(zero_copy_only=False)]
            with suppress(pa.ArrowInvalid):  # One 30 February sends them all the slower way.
                times.fill(rows, texts.take(rows).cast(pa.timestamp("us", zone)).to_numpy(), bool(zone))
    if len(left := np.flatnonzero(np.isnat(times.values) & present)):
        encoded = pc.dictionary_encode(texts.take(left))
        others, codes = _other_spellings(encoded.dictionary, day_first), encoded.indices.to_numpy()
        times.fill(left, others.values[codes], others.zoned[codes])
    return times


def with_clocks(dates: Times, texts: pa.Array, digits: int | None = None) -> Times:
    """Sets the time of day, written like 14:05 or 140500. Where there is none, the date stays as it is."""
    # A spreadsheet drops the zero of 090500, and may put a date of its own before a time.
    short = rf"^\d{{1,{digits}}}$" if digits else r"^\d{5}$"
    texts = rewrite(texts, short, lambda clocks: pc.utf8_rpad(pc.utf8_lpad(clocks, digits or 6, "0"), 6, "0"))
    texts = pc.replace_substring_regex(texts, r"^(\d\d)(\d\d)(\d\d)$", r"\1:\2:\3")
    encoded = pc.dictionary_encode(pc.replace_substring_regex(texts, f"{ISO}[T ]", "").fill_null(""))
    clocks, codes = _clocks_up_to_24(encoded.dictionary), encoded.indices.to_numpy()
    times = dates.values.astype("datetime64[D]") + (clocks.values[codes] - np.datetime64(0, "us"))
    given = texts.is_valid().to_numpy(zero_copy_only=False)
    return Times(np.where(given, times, dates.values), np.where(given, clocks.zoned[codes], dates.zoned))


def settle_day_first(column: Iterable[pa.Array], usual: bool | None = None) -> bool | None:
    """Whether the day comes first, going by the dates that can be read in only one way, or else as usual.

    None if it makes no difference.
    """
    dates: set[str] = set()
    for texts in column:
        found = pc.extract_regex(pc.unique(texts), DAY_AND_MONTH).drop_null()
        dates.update(pc.unique(found.field("date")).to_pylist())
    readings = {text: (_date(text, True), _date(text, False)) for text in sorted(dates)}
    day = [text for text, (first, second) in readings.items() if first and not second]
    month = [text for text, (first, second) in readings.items() if second and not first]
    either = [text for text, (first, second) in readings.items() if first and second and first != second]
    cure = "set columns.day_first to true or false"
    if min(len(day), len(month)) > STRAY_SHARE * max(len(day), len(month)):
        raise Unreadable(
            f"its dates have both the day first ({day[0]}) and the month ({month[0]}); {cure}",
            f"its dates have both the day first and the month; {cure}",
        )
    # One mistyped date must not turn all the others round.
    if either and len(day + month) == 1 and usual == bool(month):
        problem = f"has day and month in another order than earlier files; {cure}"
        raise Unreadable(f"{(day + month)[0]} {problem}", f"one date {problem}")
    if day or month:
        return len(day) >= len(month)
    if either and usual is None:
        raise UnsettledDates(
            f"no date shows whether {either[0]} has the day or the month first; {cure}",
            f"no date shows whether the day or the month comes first; {cure}",
        )
    return usual


def _by_format(texts: pa.Array, time_format: str) -> Times:
    import polars as pl

    try:
        parsed = pl.Series(texts).str.to_datetime(time_format, time_unit="us", strict=False, cache=False)
    except pl.exceptions.PolarsError as error:
        problem = str(error).splitlines()[0]
        raise Unreadable.citing("columns.time_format cannot be used; correct or remove it", problem) from None
    times = typed_times(parsed.to_arrow())
    # %Y also takes the 24 of 1/2/24, as the year 24.
    return Times(np.where(times.values < np.datetime64("1000"), NO_TIME, times.values), times.zoned)


def _other_spellings(texts: pa.Array, day_first: Callable[[], bool]) -> Times:
    digits = pc.replace_substring_regex(texts, r"^(\d{8})T?(\d\d)(\d\d)(\d\d)(Z?)$", r"\1 \2:\3:\4\5")
    parts = pc.extract_regex(digits, DATE_AND_CLOCK)
    dates, clocks = (pc.dictionary_encode(part.fill_null("")) for part in parts.flatten())
    order = not matches(dates.dictionary, DAY_AND_MONTH + "$").true_count or day_first()
    days = np.array([_date(text, order) for text in dates.dictionary.to_pylist()], "datetime64[us]")
    clock, codes = _clocks(clocks.dictionary), clocks.indices.to_numpy()
    since_midnight = clock.values[codes] - np.datetime64(0, "us")
    times = Times(days[dates.indices.to_numpy()] + since_midnight, clock.zoned[codes])
    _fill_numbers(times, texts)
    return times


def _rare_spellings(texts: pa.Array, day_first: Callable[[], bool], zone: str) -> Times:
    """Months in other languages, zone abbreviations, clocks with points, and OData's /Date(…)/."""
    found = pc.extract_regex(texts, PARTS)
    date, clock, fraction, half, name, offset, year = (part.fill_null("") for part in found.flatten())
    dates = pc.dictionary_encode(pc.binary_join_element_wise(date, year, ""))
    order = not matches(dates.dictionary, DAY_AND_MONTH + "$").true_count or day_first()
    days = [_date(text, order) or worded_date(text) for text in dates.dictionary.to_pylist()]

    def offset_of(name: str) -> str:
        offsets = offsets_of(name, zone)
        return offsets.pop() if len(offsets) == 1 else name

    # GMT+1 has its offset, and `_clocks` knows Z.
    names = pc.dictionary_encode(pc.if_else(pc.equal(offset, ""), name, ""))
    named = rewrite(names.dictionary, "..", each(offset_of)).take(names.indices)
    clock, half = pc.replace_substring(clock, ".", ":"), pc.replace_substring(half, ".", "")
    clocks = pc.dictionary_encode(pc.binary_join_element_wise(clock, fraction, half, named, offset, ""))
    read, codes = _clocks_up_to_24(clocks.dictionary), clocks.indices.to_numpy()
    since_midnight = read.values[codes] - np.datetime64(0, "us")
    times = Times(
        np.array(days, "datetime64[us]")[dates.indices.to_numpy()] + since_midnight, read.zoned[codes]
    )
    _fill_numbers(times, pc.replace_substring_regex(texts, UNIX_TIME_WITHIN, r"\1\2"))
    return times


@lru_cache(maxsize=100_000)
def _date(text: str, day_first: bool) -> datetime | None:
    order = "%d %m" if day_first else "%m %d"
    formats = (f"{order} %Y", f"{order} %y") if re.fullmatch(DAY_AND_MONTH, text) else DATES
    words = " ".join(re.split(r"[\s,./-]+", re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", text))).strip()
    for date_format in () if words.isdigit() else formats:
        with suppress(ValueError):
            return datetime.strptime(words, date_format)  # noqa: DTZ007
    return None


def _clocks(texts: pa.Array) -> Times:
    """Times of day, as times on 1 January 1970."""
    for pattern, replacement in (("[\\s\u202f]", ""), (",", "."), ("^$", "0:00"), ("(UTC|GMT)$", "Z")):
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    texts = pc.binary_join_element_wise("1970-01-01", pc.replace_substring_regex(texts, "UTC|GMT", ""), " ")
    times = Times(np.full(len(texts), NO_TIME), np.zeros(len(texts), bool))
    for clock in (clock + zone for zone in ("", "%#z") for clock in CLOCKS):
        if len(left := np.flatnonzero(np.isnat(times.values))):
            found = _by_format(texts.take(left), f"%Y-%m-%d {clock}")
            times.fill(left, found.values, found.zoned)
    return times


def _clocks_up_to_24(texts: pa.Array) -> Times:
    """SAP writes the end of a day as 24:00:00."""
    ends_the_day = matches(texts, "^24:00(:00)?$")
    times = _clocks(pc.if_else(ends_the_day, "0:00", pc.replace_substring(texts, "\u00a0", "")))
    times.values[ends_the_day.to_numpy(zero_copy_only=False)] += np.timedelta64(1, "D")
    return times


def _fill_numbers(times: Times, texts: pa.Array) -> None:
    """Spreadsheet serials from 1970 to 2099, and Unix times in seconds or milliseconds."""

    def numbers(pattern: str) -> tuple[np.ndarray, np.ndarray]:
        rows = np.flatnonzero(matches(texts, pattern).to_numpy(zero_copy_only=False))
        return rows, pc.replace_substring(texts.take(rows), ",", ".").cast(pa.float64()).to_numpy()

    # A serial with few decimals was rounded, and is exact only to the second.
    for decimals, unit, per_day in ((r"(?:[.,]\d{1,8})?", "s", 864e2), (r"[.,]\d{9,}", "ms", 864e5)):
        rows, serials = numbers(rf"^\d{{5}}{decimals}$")
        plausible = (serials >= SERIAL_OF_1970) & (serials < 73_051)
        ticks = np.round((serials[plausible] - SERIAL_OF_1970) * per_day)
        times.fill(rows[plausible], ticks.astype(f"datetime64[{unit}]"), False)
    for pattern, micros in ((r"^(?:9|1\d|2\d)\d{8}(?:\.\d+)?$", 1e6), (r"^1\d{12}(?:\.\d+)?$", 1e3)):
        rows, counts = numbers(pattern)
        times.fill(rows, np.round(counts * micros).astype("datetime64[us]"), True)
