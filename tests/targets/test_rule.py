import subprocess
import sys
from itertools import product

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from caseward.cases.history import History
from caseward.errors import UserError
from caseward.log.reading import read_events
from caseward.process import load_process
from caseward.process.rule import parse_rule
from caseward.targets import indicator_for
from tests.builders import PROCESS_FILES, day, events_of, process_with, settings_with

formulas = st.recursive(
    st.sampled_from(["a", "b", "a", "b", True, False]),
    lambda parts: (
        st.tuples(st.sampled_from("!GFX"), parts)
        | st.tuples(st.sampled_from(["&", "|", "->", "U"]), parts, parts)
    ),
    max_leaves=6,
)


def written(formula):
    match formula:
        case (operator, part):
            return f"{operator}({written(part)})"
        case (operator, left, right):
            return f"({written(left)}) {operator} ({written(right)})"
    return str(formula).lower() if isinstance(formula, bool) else f'"{formula}"'


def holds(formula, trace):
    """Straight from the definitions."""
    rests = [trace[at:] for at in range(len(trace))]
    match formula:
        case ("!", part):
            return not holds(part, trace)
        case ("G", part):
            return all(holds(part, rest) for rest in rests)
        case ("F", part):
            return any(holds(part, rest) for rest in rests)
        case ("X", part):
            return len(trace) > 1 and holds(part, trace[1:])
        case ("&", left, right):
            return holds(left, trace) and holds(right, trace)
        case ("|", left, right):
            return holds(left, trace) or holds(right, trace)
        case ("->", left, right):
            return not holds(left, trace) or holds(right, trace)
        case ("U", left, right):
            return any(
                holds(right, rest) and all(holds(left, earlier) for earlier in rests[:at])
                for at, rest in enumerate(rests)
            )
    return formula if isinstance(formula, bool) else trace[0] == formula


TRACES = ["".join(letters) for length in range(1, 6) for letters in product("abc", repeat=length)]
EVERY_TRACE = History.of(
    events_of(*((trace, letter, 0) for trace in TRACES for letter in trace)), day(1), None
)


@settings(max_examples=200)
@given(formulas)
def test_a_rule_agrees_with_the_definitions_on_every_short_trace(formula):
    indicator = indicator_for(process_with(predict={"rule": written(formula)}))
    truth = {trace: holds(formula, trace) for trace in TRACES}
    labels = indicator.labels(EVERY_TRACE, EVERY_TRACE.at_events(EVERY_TRACE.last_row))
    assert dict(zip(EVERY_TRACE.case_ids, labels.value, strict=True)) == truth
    for prefix in EVERY_TRACE.case_ids[labels.certain & (EVERY_TRACE.lengths < 4)]:
        assert {truth[trace] for trace in TRACES if trace.startswith(prefix)} == {truth[prefix]}


@pytest.mark.parametrize(
    ("rule", "trace", "first_certain"),
    [
        ('F("b")', "aaba", 2),
        ('G(!"b")', "abaa", 1),
        ('"a" U "b"', "aacb", 2),
        ('F("a") | G(!"a")', "bb", 0),
        ('G("a" -> X("b" & "c"))', "bab", 1),
        ('G("a" -> F("b"))', "abab", None),
    ],
)
def test_a_rule_is_certain_once_every_continuation_agrees(rule, trace, first_certain):
    process = process_with(predict={"rule": rule})
    history = History.of(events_of(*(("x", letter, 1) for letter in trace)), day(9), process.complete)
    certain = indicator_for(process).labels(history, history.at_events(np.arange(len(trace)))).certain
    assert certain.tolist() == [first_certain is not None and at >= first_certain for at in range(len(trace))]


@pytest.mark.parametrize(
    ("bare", "bracketed"),
    [
        ('"a" | "b" & "c"', '"a" | ("b" & "c")'),
        ('"a" -> "b" -> "c" | "d"', '"a" -> ("b" -> ("c" | "d"))'),
        ('!"a" U "b" & GF"c"', '((!"a") U "b") & G(F("c"))'),
        (r'" Say \"Hi\" "', """'say "hi"'"""),
    ],
)
def test_precedence_and_quoting(bare, bracketed):
    assert parse_rule(bare) == parse_rule(bracketed)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ('G("a" -> F("b")', "ends too soon"),
        ("F(approve)", "at character 3, 'approve"),
        ('F("")', "empty pair of quotes"),
        ("!" * 31 + '"a"', "more than 30 operators deep"),
        ('"a" | ' * 400 + '"a"', "longer than 2,000"),
        ('F("a" & ' + "X" * 25 + '"b")', "steps to compile"),
    ],
    ids=["open", "unquoted", "empty", "deep", "long", "explosive"],
)
def test_a_bad_rule_is_refused_when_the_file_loads(tmp_path, rule, message):
    (path := tmp_path / "p.yaml").write_text(yaml.safe_dump(settings_with(predict={"rule": rule})))
    with pytest.raises(UserError, match=rf"p.yaml, line \d+: predict.rule: .*{message}"):
        load_process(path)


def test_loading_is_light():
    script = (
        "import sys; from caseward.process import find_process as load\n"
        f"load(r'{PROCESS_FILES / 'fines.yaml'}'); assert 'lark' not in sys.modules\n"
        f"load(r'{PROCESS_FILES / 'permits.yaml'}'); assert 'numpy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.slow
@pytest.mark.parametrize(("number", "broken"), [(1, 879), (2, 643), (3, 1_131), (4, 792), (5, 779)])
def test_the_permit_labels_are_the_papers(public_logs, number, broken):
    process = load_process(PROCESS_FILES / "permits.yaml")
    events = read_events(public_logs / "real" / f"BPIC15_{number}.xes.gz", process.columns, only=())
    outcomes = indicator_for(process).outcomes(History.of(events, events["time"].max(), None))
    assert (outcomes.value == 0).sum() == broken
