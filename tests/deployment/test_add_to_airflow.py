import pytest

from caseward.apps.cli.add_to_airflow import add_to_airflow
from caseward.errors import UserError


def test_it_can_be_repeated_but_replaces_no_file_of_the_user(tmp_path):
    add_to_airflow(tmp_path)
    add_to_airflow(tmp_path)
    (tmp_path / "caseward_dags.py").write_text("mine")
    with pytest.raises(UserError, match=r"caseward_dags\.py exists"):
        add_to_airflow(tmp_path)
    assert (tmp_path / "caseward_dags.py").read_text() == "mine"


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(UserError, match="dgas cannot be written to"):
        add_to_airflow(tmp_path / "dgas")
