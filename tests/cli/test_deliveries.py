import json

import jsonschema
import pytest
import yaml
from typer.testing import CliRunner

from caseward.apps.cli.app import app
from caseward.errors import UserError
from tests.builders import PROCESS_FILES, settings_with

GOOD = "case,activity,time,note\n" + "".join(f"G{number},New,2024-01-01,x\n" for number in range(5))
BAD = "007,New,soon,=1+1\nB,New,later,'@me\nC,New,2024-01-01,one,too many\n"


def caseward(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    return json.loads(result.stdout)


@pytest.fixture
def exported(desk, monkeypatch):
    monkeypatch.setenv("CASEWARD_DATABASE_URL", desk.url)
    desk.deliver("1.csv", GOOD + BAD)
    desk.run(5)
    path = desk.folder / "bad.csv"
    assert caseward("quarantine", desk.file, "--export", path) == {"exported": 3}
    return path


def test_exported_rows_are_safe_and_leave_the_quarantine_once_corrected(desk, exported):
    text = exported.read_text()
    assert "'007,New,soon,'=1+1," in text.replace('"', "")
    desk.deliver("mended.csv", text.replace("soon", "2024-01-02"))
    assert (desk.run(6).ingested, desk.status["quarantined"]) == (1, 2)

    exported.write_text(
        text.replace("later", "2024-01-03").replace("soon", "2024-01-02").replace("too many", "")
    )
    assert caseward("deliver", desk.file, exported)["stored"] == 2
    desk.deliver("2.csv", GOOD + BAD + "007,New,2024-01-02,=1+1\n")
    desk.run(7)
    mended = [(case, more) for case, *_, more in desk.contents()["events"] if not case.startswith("G")]
    assert mended == [("007", {"note": "=1+1"}), ("B", {"note": "'@me"}), ("C", {"note": "one"})]
    assert desk.status["quarantined"] == 0


def test_an_export_overwrites_no_corrections(desk, exported):
    with pytest.raises(UserError, match="File exists"):
        caseward("quarantine", desk.file, "--export", exported)


def test_forget_says_what_it_erased(desk, exported):
    assert caseward("forget", desk.file, "G1") == {"events": 1, "cases": 1}
    assert caseward("forget", desk.file, "007") == {"events": 0, "quarantine": 1}


@pytest.mark.parametrize(
    "path",
    [*PROCESS_FILES.glob("*.yaml"), *PROCESS_FILES.parents[1].glob("include/processes/*.yaml")],
    ids=lambda path: path.name,
)
def test_the_schemas_accept_the_sample_files(path):
    schema = caseward("schema", "scenarios" if ".scenarios" in path.name else "process")
    jsonschema.validate(yaml.safe_load(path.read_text()), schema)


@pytest.mark.parametrize(
    "changes", [{"sourse": {}}, {"retention": {"versions": "soon"}}, {"source": {"sql": {"tabel": "x"}}}]
)
def test_the_schema_refuses_a_mistake(changes):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(settings_with(**changes), caseward("schema", "process"))


def test_the_scenario_schema_describes_a_list():
    schema = caseward("schema", "scenarios")
    estimate = {"feature": "age", "where": {"age": {"max": 25}}, "mean": {"location": 20, "spread": 2}}
    scenario = {"name": "campaign", "description": "Younger", "model": {"version": "any"}}
    jsonschema.validate([scenario | {"estimates": [estimate]}], schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate([scenario], schema)
