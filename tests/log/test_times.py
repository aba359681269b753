from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from caseward.errors import UserError
from caseward.log import raw
from caseward.log.reading import read_events
from caseward.log.times import read_times
from tests.log.logs import HEADER, columns_with, read, utc, write


def log_of(folder, times):
    return write(folder, HEADER + "\n" + "".join(f'1,A,"{time}"\n' for time in times))


def times_of(folder, *times, **changes):
    return utc(read_events(log_of(folder, times), columns_with(**changes)))


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-31T14:05",
        "2024-01-31 14:05:00.000000000",
        "2024-01-31 14:05:00,000",
        "2024/01/31 14:05:00.000",
        "31.01.2024 14:05",
        "31-1-2024 14:05:00",
        "1/31/24 2:05 PM",
        "1/31/2024, 02:05:00 pm",
        "31 Jan 2024 14:05",
        "31-JAN-24 14:05",
        "January 31, 2024 2:05 PM",
        "31JAN2024:14:05:00",
        "20240131140500",
        "45322.586806",
        "45322,5868055556",
        "2024-01-31T13:05:00Z",
        "2024-01-31 13:05:00 UTC",
        "2024-01-31T18:35:00+05:30",
        "Wed, 31 Jan 2024 08:05:00 -0500",
        "1706706300",
        "1706706300000",
        "1706706300000000",
        "/Date(1706706300000)/",
        "31/janv./24 14:05",
        "31. Januar 2024 14:05 Uhr",
        "31 de enero de 2024 2:05 p. m.",
        "2024年1月31日 14:05",
        "31-JAN-24 02.05.00.000000000 PM",
        "2024-01-31-14.05.00.000000",
        "Wed Jan 31 14:05:00 CET 2024",
        "2024-01-31 08:05:00 EST",
        "2024-01-31T14:05:00+01:00[Europe/Paris]",
    ],
)
def test_spellings_of_one_time(tmp_path, text):
    assert times_of(tmp_path, text, timezone="Europe/Madrid") == ["2024-01-31 13:05:00"]


def test_months_in_other_languages_and_the_end_of_a_day(tmp_path):
    times = times_of(tmp_path, "12/Mär/24", "12/Sept/24", "12-OKT-24", "13.03.2024 24:00:00")
    assert [time[:13] for time in times] == [
        "2024-03-12 00",
        "2024-09-12 00",
        "2024-10-12 00",
        "2024-03-14 00",
    ]


def test_the_time_zone_tells_what_an_ambiguous_abbreviation_means(tmp_path):
    assert times_of(tmp_path, "2024-01-01 10:00 CST", timezone="Asia/Shanghai") == ["2024-01-01 02:00:00"]
    assert times_of(tmp_path, "2024-01-01 10:00 CST", timezone="America/Chicago") == ["2024-01-01 16:00:00"]
    assert "set columns.timezone" in read(log_of(tmp_path, ["2024-01-01 10:00 CST"]))[1][0]["reason"]


def test_a_clock_that_has_lost_its_zeros_needs_its_width(tmp_path):
    path = write(tmp_path, HEADER + ",clock\n1,A,20240131,1405\n")
    assert "columns.time_of_day_digits" in read(path, time_of_day="clock")[1][0]["reason"]
    assert utc(read(path, time_of_day="clock", time_of_day_digits=6)[0]) == ["2024-01-31 00:14:05"]
    assert utc(read(path, time_of_day="clock", time_of_day_digits=4)[0]) == ["2024-01-31 14:05:00"]


def test_mixed_offsets_no_zone_and_dates_only_in_one_column(tmp_path):
    texts = ["2024-07-01T12:00:00+02:00", "2024-07-01T12:00:00-04:00", "2024-07-01 12:00", "2024-07-01"]
    assert times_of(tmp_path, *texts, timezone="Europe/London") == [
        "2024-07-01 10:00:00",
        "2024-07-01 16:00:00",
        "2024-07-01 11:00:00",
        "2024-06-30 23:00:00",
    ]


def test_the_repeated_and_the_missing_hour(tmp_path):
    times = times_of(tmp_path, "2024-10-27 02:30", "2024-03-31 02:30", timezone="Europe/Madrid")
    assert times == ["2024-10-27 00:30:00", "2024-03-31 01:30:00"]


@pytest.mark.parametrize(("last", "first"), [("13/02/2024", "2024-02-01"), ("02/13/2024", "2024-01-02")])
def test_the_last_row_settles_the_order_for_the_first(tmp_path, monkeypatch, last, first):
    monkeypatch.setattr(raw, "BATCH_ROWS", 2)
    events, _ = read(log_of(tmp_path, ["01/02/2024"] * 5 + [last]))
    assert utc(events) == [f"{first} 00:00:00"] * 5 + ["2024-02-13 00:00:00"]


@pytest.mark.parametrize("texts", [["01/02/2024", "03/04/2024"], ["13/02/2024", "02/14/2024", "01/02/2024"]])
def test_an_unsettled_order_is_refused(tmp_path, texts):
    with pytest.raises(UserError, match=r"log\.csv.*columns\.day_first"):
        times_of(tmp_path, *texts)


@pytest.mark.parametrize(
    ("setting", "day"),
    [
        ({"day_first": True}, "2024-02-01"),
        ({"day_first": False}, "2024-01-02"),
        ({"time_format": "%d/%m/%Y %H:%M"}, "2024-02-01"),
        ({"time_format": "%m/%d/%Y %H:%M"}, "2024-01-02"),
    ],
)
def test_a_setting_settles_the_order_also_for_a_file_saved_again(tmp_path, setting, day):
    texts = ["01/02/2024 09:00", "1/2/24 9:00:00", f"{day} 09:00"]
    assert times_of(tmp_path, *texts, **setting) == [f"{day} 09:00:00"] * 3


def test_a_format_of_ones_own(tmp_path):
    times = times_of(tmp_path, "10h30m05.25 2024|02|01", time_format="%Hh%Mm%S.%f %Y|%m|%d")
    assert times == ["2024-02-01 10:30:05.250000"]


@pytest.mark.parametrize(
    "text",
    [
        "02/13/2024",
        "2024-02-30",
        "2024-01-01 25:00",
        "2024-01-01 10:00 IST",
        "12 Main 34",
        "31. Februar 2024",
        "10:00",
        "12",
        "9999-12-31",
        "24-01-15",
    ],
)
def test_what_is_no_time_is_rejected_and_never_guessed(tmp_path, text):
    events, rejected = read(log_of(tmp_path, ["2024-01-01", text]), day_first=True, timezone="Asia/Tokyo")
    assert len(events) == 1
    assert rejected[0]["reason"].startswith(f"'{text}' in 'time' is not a time")


@given(
    st.lists(st.integers(0, 2_000_000_000), min_size=1),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S", "%d/%m/%Y %H:%M:%S", "%b %d, %Y %I:%M:%S %p"]),
    st.sampled_from(["UTC", "America/New_York", "Australia/Lord_Howe"]),
)
def test_local_times_agree_with_the_standard_library(seconds, spelling, zone):
    clocks = [datetime.fromisoformat("1980-01-01") + timedelta(seconds=count) for count in seconds]
    times = read_times(pa.array([f"{clock:{spelling}}" for clock in clocks]), lambda: True).in_utc(zone)
    expected = [clock.replace(tzinfo=ZoneInfo(zone)).astimezone(UTC) for clock in clocks]
    assert [time.replace(tzinfo=UTC) for time in times.tolist()] == expected


def test_the_time_of_day_may_have_a_column_of_its_own(tmp_path):
    clocks = ["09:05", "9:05:00 AM", "090500", "90500", "1899-12-31T09:05:00", "08:05Z", "", "25:00"]
    path = write(tmp_path, HEADER + ",Clock\n" + "".join(f"1,A,20240131,{clock}\n" for clock in clocks))
    settings = {"time_of_day": "clock", "timezone": "Europe/Madrid"}
    events, [rejected] = read(path, **settings)
    assert utc(events) == ["2024-01-31 08:05:00"] * 6 + ["2024-01-30 23:00:00"]
    assert "with its 'clock'" in rejected["reason"]
    assert utc(read_events(path, columns_with(**settings), only=[])) == utc(events)
