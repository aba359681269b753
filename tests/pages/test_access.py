import hmac
import re

import pytest

from caseward.apps.pages import assets
from caseward.apps.pages.app import ROUTERS
from tests.pages.conftest import SETTINGS


def routes(method):
    values = {"name": "tickets", "number": 1, "stem": "pages", "kind": "css"}
    found = [route for router in ROUTERS for route in router.routes if method in route.methods]
    assert len(found) > 4
    return [route.path.format(**values).lstrip("/") for route in found]


def test_without_a_login_every_address_leads_to_the_login_and_back(busy_desk, visitor):
    stranger = visitor(busy_desk, user=None)
    for path in [*routes("GET"), *assets.FILES, "docs", "redoc", "openapi.json", "nothing/models"]:
        answer = stranger.get(path, follow_redirects=False)
        assert (answer.status_code, answer.content) == (303, b""), path
        assert answer.next_request.url.path == "/api/v2/auth/login"
        assert answer.next_request.url.params["next"] == f"/caseward/{path}"
    answer = stranger.get("tickets/case?id=a%26b", follow_redirects=False)
    assert answer.next_request.url.params["next"] == "/caseward/tickets/case?id=a%26b"


@pytest.mark.parametrize(("user", "status"), [(None, 401), ("outsider", 404), ("viewer", 403)])
def test_only_an_editor_changes_anything(busy_desk, visitor, user, status):
    before, person = busy_desk.everything(), visitor(busy_desk, user)
    token = hmac.new(b"a secret", f"caseward form of {user}".encode(), "sha256").hexdigest()
    for path in routes("POST"):
        answer = person.post(path, data={"token": token, "version": 1, "scenario": "rush"})
        assert answer.status_code == status, path
        assert "did not come from" not in answer.text
    assert busy_desk.everything() == before


def test_a_form_from_elsewhere_is_refused(busy_desk, visitor):
    before, operator = busy_desk.everything(), visitor(busy_desk)
    attempts = [
        ({}, {}),
        ({"token": "é"}, {}),
        ({"token": visitor(busy_desk, "operator2").token()}, {}),
        ({"token": operator.token()}, {"Sec-Fetch-Site": "same-site"}),
    ]
    for path in routes("POST"):
        assert operator.get(path).status_code == 405
        for fields, headers in attempts:
            assert operator.post(path, data={"version": 1, **fields}, headers=headers).status_code == 403
    assert busy_desk.everything() == before


def test_a_viewer_is_offered_no_change(busy_desk, visitor):
    viewer, operator = visitor(busy_desk, "viewer"), visitor(busy_desk)
    for path in ("tickets/models", "tickets/quality", "tickets/incidents/1"):
        assert 'method="post"' in operator.get(path).text
        assert 'method="post"' not in viewer.get(path).raise_for_status().text


def test_a_process_that_one_may_not_read_is_like_one_that_is_not_there(busy_desk, visitor):
    (busy_desk.folder / "payroll.yaml").write_text("name: payroll")
    outsider = visitor(busy_desk, "outsider")
    assert not re.search("tickets|payroll", outsider.text(""))
    for path in routes("GET"):
        if path.startswith("tickets"):
            assert outsider.text(path, 404) == outsider.text("nothing", 404)


def test_an_incident_or_a_batch_is_reached_only_through_its_own_process(busy_desk, visitor):
    operator = visitor(busy_desk)
    token, before = operator.token(), busy_desk.query("SELECT * FROM incidents, batches")
    busy_desk.configure(**SETTINGS, name="other")
    assert "has no incident 1" in operator.text("other/incidents/1", 404)
    for path in routes("POST"):
        answer = operator.post(
            path.replace("tickets", "other"), data={"token": token, "version": 1, "scenario": "rush"}
        )
        assert answer.status_code == 409, path
    assert busy_desk.query("SELECT * FROM incidents, batches") == before


def test_pages_are_not_kept_or_framed_and_run_only_their_own_scripts(busy_desk, visitor):
    headers = visitor(busy_desk).get("tickets").headers
    assert headers["cache-control"] == "no-store"
    assert "unsafe" not in headers["content-security-policy"]
    assert {"script-src 'self'", "frame-ancestors 'self'"} < set(
        headers["content-security-policy"].split("; ")
    )
