import pytest

from caseward.errors import UserError
from caseward.process import find_process, load_folder, load_process

SOUND = """name: tickets
columns: {case: id, activity: state, time: at}
predict:
  duration: {over: 5d}
"""


def write(folder, text, name="tickets.yaml"):
    (folder / name).write_text(text)
    return folder / name


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            SOUND + "update:\n  window: 5\n  stratgy: ensemble",
            "line 7: update: unknown key 'stratgy'; did you mean",
        ),
        (SOUND + "update: {strategy: best}", "line 5: update.strategy: 'best' is not known"),
        (SOUND.replace("5d", "five"), "line 4: predict.duration.over.*'five' is not a span"),
        (SOUND.replace(", time: at", ""), "line 2: columns.time: is required"),
        (SOUND + "schedule: sometimes", "line 5: schedule: 'sometimes' is neither a cron"),
        (SOUND + "name: other", "line 5: 'name' is given twice"),
        (SOUND + "complete: {activities: [a", "not valid YAML.*line 5"),
        (SOUND.replace("tickets", "my tickets"), "line 1: name: use up to 100 letters"),
        (SOUND + "update:\n\twindow: 5", "line 6: it is indented with a tab"),
        (SOUND + "update:\n\u00a0 window: 5", "line 6: it has a no-break space"),
        (SOUND + "schedule:\u00a0null", "line 5: it has a no-break space"),
        (SOUND.replace("time: at", "time: at, shape: {drop: [AT]}"), "'AT' is needed to read the log"),
        ("", "should be a block"),
        ("a: " + "[" * 60 + "]" * 60, "nests more than 50"),
        ("a: &a [*a]", "more than 100,000 values"),
        ("#" * 1_000_001, "larger than"),
    ],
    ids=range(16),
)
def test_a_mistake_is_named_with_its_file_and_place(tmp_path, text, message):
    with pytest.raises(UserError, match=f"tickets.yaml.*{message}"):
        load_process(write(tmp_path, text))


def test_a_bare_trigger_is_switched_on(tmp_path):
    process = load_process(write(tmp_path, SOUND + "update:\n  triggers:\n    periodic:\n"))
    assert process.update.triggers.periodic.every.days == 30


def test_a_broken_file_or_a_taken_name_spoils_no_other_process(tmp_path, monkeypatch):
    write(tmp_path, SOUND), write(tmp_path, SOUND, "copy.yaml"), write(tmp_path, "name: [", "broken.yml")
    sound, broken = load_folder(tmp_path)
    assert [path.name for path in sound] == ["tickets.yaml"]
    assert sorted(path.name for path in broken) == ["broken.yml", "copy.yaml"]

    monkeypatch.setenv("CASEWARD_PROCESSES", str(tmp_path))
    assert find_process("tickets").folder == tmp_path
    with pytest.raises(UserError, match="did you mean 'tickets'"):
        find_process("tikets")
