"""The words in a time: months in other languages, by dateparser, and zones, by the time zone database."""

import re
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

# A word that is a month in two of them is read in the first. Croatian is absent: its October is the
# Polish and Czech November.
LANGUAGES = "en de fr es it pt nl da sv nb fi pl cs sk hu ro tr el ru uk zh ja ko"
MONTHS = "january february march april may june july august september october november december"
WORD = re.compile(r"[^\W\d_]+")
A_DAY_WRITTEN_OUT = {
    "PARSERS": ["absolute-time"],
    "STRICT_PARSING": True,
    "DATE_ORDER": "DMY",
    "PREFER_LOCALE_DATE_ORDER": False,
}


@lru_cache(maxsize=100_000)
def worded_date(text: str) -> datetime | None:
    """A date like 12/Mär/24. dateparser takes 1 to 20 ms a text, so it gets only those with a month."""
    words = WORD.findall(text.casefold())
    if not words or len(re.findall(r"\d+", text)) < 2 or _month_words().isdisjoint(words):
        return None
    found = _parser().get_date_data(text).date_obj
    return found if found and not (found.tzinfo or found.hour or found.minute) else None


def offsets_of(abbreviation: str, zone: str) -> set[str]:
    """Like +0100 for CET. CST and IST have several, unless `zone` is one that uses them."""
    if own := _abbreviations(zone).get(abbreviation):
        return {own}
    return {found[abbreviation] for found in _all_abbreviations() if abbreviation in found}


@cache
def _parser() -> Any:
    from dateparser.date import DateDataParser

    return DateDataParser(
        LANGUAGES.split(), try_previous_locales=False, use_given_order=True, settings=A_DAY_WRITTEN_OUT
    )


@cache
def _month_words() -> set[str]:
    from dateparser.languages.loader import default_loader

    locales = default_loader.get_locales(LANGUAGES.split())
    names = [name for locale in locales for month in MONTHS.split() for name in locale.info[month]]
    return set(WORD.findall(" ".join(names).casefold()))


@cache
def _all_abbreviations() -> list[dict[str, str]]:
    return list(map(_abbreviations, available_timezones()))


def _abbreviations(zone: str) -> dict[str, str]:
    """Those of one fixed year, so that a text is always read alike."""
    seasons = (datetime(2020, month, 15, tzinfo=UTC).astimezone(ZoneInfo(zone)) for month in (1, 7))
    return {f"{time:%Z}": f"{time:%z}" for time in seasons}
