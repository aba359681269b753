import gc
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from caseward.cases.history import History, Prefixes
from caseward.models.features import needed_columns
from caseward.models.features.encoder import Encoder
from caseward.models.features.encodings import ENCODINGS
from caseward.models.features.feature import FIRST, Feature
from caseward.models.features.vocabulary import candidate_features
from tests.builders import day, events_of, process_with

DAY = 86_400
PROCESS = process_with(features={"case": ["Team"], "event": ["Amount"]})
EVERY_KIND = [
    *(Feature("clock", value=name) for name in ("events", "age", "gap", "idle", "weekday", "hour")),
    Feature("indicator", value="days left to the deadline"),
    *(Feature(kind, "amount") for kind in ("number", "sum", "mean", "min", "max")),
    *(Feature("count", "activity", name) for name in ("a", "b", "unseen")),
    *(Feature("is", "amount", "1", position) for position in (-1, 0, 2)),
    Feature("count", "amount", "1"),
    *(Feature("date", "amount", spelling) for spelling in ("ISO8601", "day first")),
    Feature("is", "absent", "x"),
    Feature("sum", "absent"),
]
VALUES = st.sampled_from([None, "1", "1.0", "2.5", "x", "1e99", "2024-01-05"])
ROWS = st.lists(
    st.tuples(st.sampled_from("pqr"), st.sampled_from("abc"), st.integers(0, 9), VALUES), min_size=1
)


def at_all_events(events, process=PROCESS):
    history = History.of(events, day(10_000), process.complete)
    return Encoder(process, history, history.at_events(np.arange(len(events))))


@given(rows=ROWS, data=st.data())
def test_a_row_depends_on_neither_other_cases_nor_later_events(rows, data):
    events = events_of(*((*row[:3], {"amount": row[3]}) for row in rows))
    whole = History.of(events, day(100), PROCESS.complete)
    asked = np.array(data.draw(st.lists(st.integers(0, len(rows) - 1), min_size=1, max_size=5)))
    together = Encoder(PROCESS, whole, Prefixes(asked, whole.times[asked] + 60)).matrix(EVERY_KIND)

    row = asked[0]
    alone = History.of(whole.events[row - whole.position[row] : row + 1], day(100), PROCESS.complete)
    prefix = Prefixes(alone.last_row, whole.times[[row]] + 60)
    np.testing.assert_array_equal(Encoder(PROCESS, alone, prefix).matrix(EVERY_KIND)[0], together[0])


def test_the_values_of_each_kind():
    amounts = [("a", 0, "4"), ("b", 1, None), ("a", 3, "1,5")]
    encoder = at_all_events(events_of(*(("p", a, t, {"amount": amount}) for a, t, amount in amounts)))
    expected = {
        Feature("count", "activity", "a"): [1, 1, 2],
        Feature("is", "activity", "b"): [0, 1, 0],
        Feature("is", "activity", "b", 1): [0, 1, 1],
        Feature("number", "amount"): [4, 4, 1.5],
        Feature("number", "amount", position=FIRST): [4, 4, 4],
        Feature("sum", "amount"): [4, 4, 5.5],
        Feature("mean", "amount"): [4, 4, 2.75],
        Feature("min", "amount"): [4, 4, 1.5],
        Feature("clock", value="age"): [0, DAY, 3 * DAY],
        Feature("clock", value="gap"): [0, DAY, 2 * DAY],
    }
    assert encoder.matrix(list(expected)).T.tolist() == list(expected.values())


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_odd_columns_give_few_features(encoding):
    columns = ["unique", "absent", "empty", "mixed"]
    process = process_with(features={"event": columns, "encoding": encoding})
    events = events_of(*((f"c{n // 4}", "abc"[n % 3], n / 100) for n in range(400)))
    events = events.assign(unique=[f"u{n}" for n in range(400)], empty=None, mixed=["1", "x"] * 200)
    encoder = at_all_events(events, process)
    features = candidate_features(encoder)
    assert {feature.column for feature in features} == {"", "activity", "mixed"}
    assert encoder.matrix(features).shape == (400, len(features))


@pytest.mark.parametrize(
    ("spelling", "time_format"),
    [
        ("%Y-%m-%d", None),
        ("%d/%m/%Y %H:%M", None),
        ("%m/%d/%Y %I:%M %p", None),
        ("%b %d, %Y", None),
        ("%y/%m/%d", "%y/%m/%d"),
        ("%d/%m/%Y", "%m/%d/%Y"),
    ],
)
def test_a_date_is_read_as_time_from_the_start_of_the_case(spelling, time_format):
    columns = {"case": "case", "activity": "activity", "time": "time", "time_format": time_format}
    process = process_with(columns=columns, features={"case": ["team"]})
    events = events_of(*((f"c{n}", "a", n, {"team": format(day(n + 2), spelling)}) for n in range(30)))
    encoder = at_all_events(events, process)
    (feature,) = (feature for feature in candidate_features(encoder) if feature.column == "team")
    assert set(encoder.matrix([feature])[:, 0]) == {2 * DAY}
    # The order of day and month is the feature's, so a case that does not show it is read alike.
    assert at_all_events(events[:1], process).matrix([feature]).item() == 2 * DAY


def test_codes_with_many_digits_are_no_dates():
    events = events_of(*((f"c{n}", "a", n, {"team": f"T-{2020 + n % 3}"}) for n in range(30)))
    kinds = {each.kind for each in candidate_features(at_all_events(events)) if each.column == "team"}
    assert kinds == {"is", "load"}


def test_numbers_that_are_categories_are_not_added_up():
    events = events_of(*((f"c{n}", "a", n, {"amount": str(500 + n % 3)}) for n in range(30)))
    process = process_with(
        features=PROCESS.features, columns=dict(PROCESS.columns) | {"categories": ["Amount"]}
    )
    features = candidate_features(at_all_events(events, process))
    assert {each.kind for each in features if each.column == "amount"} == {"is", "count", "load"}


def test_a_stored_feature_that_names_a_format_reads_that_format_alone():
    texts = ["03/01/2024 00:00", "2024-01-03"]
    encoder = at_all_events(events_of(*((text, "a", 0, {"team": text}) for text in texts)))
    found = encoder.matrix([Feature("date", "team", "%d/%m/%Y %H:%M")])[:, 0]
    np.testing.assert_array_equal(found, [2 * DAY, np.nan])


def test_the_column_that_defines_the_outcome_is_never_a_feature():
    process = process_with(
        predict={"attribute": {"name": "paid"}}, features={"event": ["Paid", "Team", "time"]}
    )
    events = events_of(*((f"c{n}", "a", n, {"paid": "true", "team": "A"}) for n in range(10)))
    assert needed_columns(process) == ["Team"]
    assert {each.column for each in candidate_features(at_all_events(events, process))} == {
        "",
        "activity",
        "team",
    }


def test_what_is_cached_does_not_keep_a_history_alive():
    encoder = at_all_events(events_of(("p", "a", 0, {"amount": "1"})))
    encoder.matrix(EVERY_KIND)
    history = weakref.ref(encoder.history)
    del encoder
    gc.collect()
    assert history() is None


def test_the_items_of_a_list_are_features_even_in_a_new_combination():
    lists = ["roof, garage", "roof", "garage;shed"] * 5
    training = at_all_events(events_of(*((f"c{n}", "a", n, {"team": text}) for n, text in enumerate(lists))))
    items = [feature for feature in candidate_features(training) if feature.kind == "has"]
    assert [feature.value for feature in items] == ["garage", "roof", "shed"]
    assert at_all_events(events_of(("new", "a", 0, {"team": "shed,roof"}))).matrix(items).tolist() == [
        [0, 1, 1]
    ]


@pytest.mark.parametrize("zone", ["UTC", "Europe/Madrid", "America/Lima"])
@pytest.mark.parametrize("spelling", ["ISO8601", "day first"])
def test_placeholder_dates_and_offsets_do_no_harm(zone, spelling):
    texts = [
        "2024-01-03T00:00:00+00:00",
        "9999-12-31 23:59:59",
        "0001-01-01 00:00:00",
        "never",
        "2024-10-27 02:30",
    ]
    process = process_with(
        columns={"case": "case", "activity": "activity", "time": "time", "timezone": zone},
        features={"event": ["due"]},
    )
    events = events_of(*((f"c{n}", "a", 0, {"due": text}) for n, text in enumerate(texts)))
    found = at_all_events(events, process).matrix([Feature("date", "due", spelling)])[:, 0]
    assert found[0] == 2 * DAY
    assert found[2] < 0 < found[1]
    assert np.isnan(found[3])
