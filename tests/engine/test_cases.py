from tests.builders import day

HEADER = "case,activity,time\n"


def outcome(desk):
    return desk.query("SELECT outcome, decided_at, completed_at FROM cases")[0]


def test_a_row_dated_after_the_run_waits(desk):
    desk.deliver("1.csv", HEADER + "A,New,2024-01-01\nA,Closed,2024-01-04\nB,New,2031-01-01\n")
    assert [desk.run(on).ingested for on in (1, 2, 3)] == [1, 0, 1]
    assert [desk.status[key] for key in ("events", "cases", "open_cases")] == [2, 1, 0]


def test_a_passed_deadline_decides_a_case_once_the_feed_has_passed_it_too(desk):
    desk.deliver("1.csv", HEADER + "A,New,2024-01-01\n")
    desk.run(6)
    assert outcome(desk) == (None, None, None)
    desk.deliver("2.csv", HEADER + "B,New,2024-01-07\n")
    desk.run(7)
    assert desk.query("SELECT outcome, decided_at FROM report_cases WHERE case_id = 'A'") == [(True, day(5))]


def test_a_late_event_joins_its_case_and_mends_its_outcome(desk):
    desk.deliver("1.csv", HEADER + "A,New,2024-01-01\n")
    desk.run(10)
    desk.deliver("2.csv", HEADER + "A,Closed,2024-01-03\n")
    desk.run(11)
    assert outcome(desk) == (False, day(2), day(2))


def test_a_complete_case_is_reopened_by_a_later_event(desk):
    desk.deliver("1.csv", HEADER + "A,New,2024-01-01\nA,Closed,2024-01-02\nA,Reopened,2024-01-20\n")
    desk.run(10)
    assert desk.status["open_cases"] == 0
    desk.run(20)
    assert desk.status["open_cases"] == 1


def test_the_clock_never_runs_backwards(desk):
    desk.deliver("1.csv", HEADER + "A,New,2024-01-01\nA,Closed,2024-01-04\n")
    desk.run(10)
    before = desk.everything()
    assert desk.run(1).as_of == day(10)
    assert desk.everything() == before


def test_a_new_definition_gives_old_cases_new_outcomes(desk):
    desk.deliver("1.csv", HEADER + "A,New,2024-01-01\nA,Closed,2024-01-04\n")
    desk.run(10)
    desk.configure(predict={"duration": {"over": "1d"}}).run(10)
    assert outcome(desk) == (True, day(1), day(3))


def test_without_a_rule_a_case_is_over_where_its_deadline_stops(desk):
    desk.configure(complete=None, predict={"duration": {"over": "5d", "until": ["closed"]}})
    desk.deliver("1.csv", "case,activity,time\nA,New,2024-01-01\nA,Closed,2024-01-09\nB,New,2024-01-09\n")
    desk.run(10)
    assert desk.query("SELECT case_id FROM report_open_cases") == [("B",)]
    desk.deliver("2.csv", "case,activity,time\nC,Closed,2024-04-09\n")
    desk.run(100)
    assert desk.status["open_cases"] == 0
