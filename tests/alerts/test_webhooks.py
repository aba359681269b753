import pytest
import yaml

from caseward.alerts.webhooks import Endpoint, endpoint_in
from caseward.errors import UserError
from caseward.process import load_process
from tests.builders import settings_with

URL = "https://hooks.slack.com/services/T0/B0/x"


@pytest.mark.parametrize(
    ("connection", "url"),
    [
        (f'{{"password": "{URL}"}}', URL),
        ('{"password": "/T0/B0/x", "host": null}', URL),
        ('{"password": "T0/B0/x", "host": "https://hooks.slack.com/services/"}', URL),
        ("slackwebhook://:T0%2FB0%2Fx@", URL),
        ("slackwebhook://", None),
        ("{broken", None),
    ],
)
def test_a_connection_holds_the_url_or_its_path(connection, url):
    assert endpoint_in(connection) == (url and Endpoint(url))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"alerts": {"critical": {"connection": URL}}}, "is a secret"),
        ({"alerts": {"critical": URL}}, "alerts.critical"),
        ({"alerts": {"critical": {"connection": "a", "variable": "B"}}}, "keep one"),
        ({"alerts": {"info": {"mention": "@maria"}}}, "cannot mention by name"),
        ({"alerts": {"info": {"mention": ["U012AB3CD><!channel"]}}}, "cannot mention by name"),
        ({"alerts": {"digest": {"teams": {"a": {}}}}}, "needs case_details.team"),
        ({"case_details": {"link": "https://{host}/a"}}, "write an address like"),
        ({"alerts": {"digest": {"above": 80}}}, "is a probability"),
        ({"alerts": {"digest": True}, "predict": {"remaining_time": {}}}, "remaining days"),
        ({"alerts": {"digest": True}, "predict": {"next_activity": {}}}, "no case at risk"),
    ],
)
def test_a_mistake_is_named_and_no_secret_is_quoted(tmp_path, changes, message):
    (tmp_path / "p.yaml").write_text(yaml.safe_dump(settings_with(**changes)))
    with pytest.raises(UserError, match=message) as error:
        load_process(tmp_path / "p.yaml")
    assert "B0" not in str(error.value)
