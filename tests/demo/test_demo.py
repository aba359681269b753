"""One run of `caseward demo`, used through a browser as a person would. The tests go in order."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from caseward.apps.demo.airflow_client import AirflowClient
from caseward.db.embedded import Cluster
from tests.sockets import listening, sockets_of

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
PATIENCE = 90_000
"""In milliseconds, for a busy machine."""
TOO_WIDE = """[...document.querySelectorAll('html, .card, .scroll')]
    .filter(each => each.scrollWidth > each.clientWidth).map(each => each.innerText.slice(0, 40))"""
SERVE = """
import pathlib, sys
from caseward.apps.demo.local_airflow import LocalAirflow
home = pathlib.Path(sys.argv[1])
with LocalAirflow(home, int(sys.argv[2]), home / "dags", home / "plugins", {}) as airflow:
    print(airflow.password, len(airflow.client.runs("caseward_service_desk_retrain")), flush=True)
    airflow.serve()
"""


@pytest.fixture(scope="module")
def chromium():
    if path := shutil.which("chromium") or shutil.which("chromium-browser"):
        return path
    return (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    home, processes = tmp_path_factory.mktemp("a home"), tmp_path_factory.mktemp("demo") / "processes"
    shutil.copytree(ROOT / "include/processes", processes, ignore=shutil.ignore_patterns("inbox"))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    variables = {name: value for name, value in os.environ.items() if not name.startswith("CASEWARD_")}
    variables |= {"CASEWARD_HOME": str(home), "CASEWARD_PROCESSES": str(processes)}
    listening_before = listening()
    command = [Path(sys.executable).with_name("caseward"), "demo", "--port", str(port)]
    with subprocess.Popen(command, cwd=ROOT, env=variables, stdout=subprocess.PIPE, text=True) as process:
        try:
            said = ""
            while "Serving until Ctrl-C" not in said:
                line = process.stdout.readline()
                assert line, said
                said += line
            address, user, password = re.search(
                r"Airflow: (\S+) +user: (\S+) +password: (\S+)", said
            ).groups()
            client = AirflowClient(address, user, password, lambda: None)
            with closing(client.http):
                client.log_in()
                login = {"username": user, "password": password}
                yield SimpleNamespace(
                    process=process,
                    home=home,
                    variables=variables,
                    said=said,
                    port=port,
                    address=address,
                    login=login,
                    client=client,
                    listening_before=listening_before,
                )
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def page(chromium, demo):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(base_url=demo.address)
        page.set_default_timeout(PATIENCE)
        expect.set_options(timeout=PATIENCE)
        page.requested, page.complaints = [], []
        page.on("request", lambda request: page.requested.append(request.url))
        page.on("console", lambda message: message.type == "error" and page.complaints.append(message.text))
        page.on("pageerror", lambda error: page.complaints.append(str(error)))
        yield page


@pytest.fixture(scope="module")
def phone(demo, page):
    """Another browser of the same user, once they have logged in."""
    settings = {"viewport": {"width": 390, "height": 844}, "storage_state": page.context.storage_state()}
    phone = page.context.browser.new_page(base_url=demo.address, **settings)
    phone.set_default_timeout(PATIENCE)
    return phone


def log_in(page, demo):
    for field, value in demo.login.items():
        page.fill(f"[name={field}]", value)
    page.click("[type=submit]")


def act(page, button):
    page.get_by_role("button", name=button).click()
    page.get_by_role("button", name="Yes, go ahead").click()


def programs_of(demo):
    """Its descendants, and PostgreSQL, which detaches itself but works in the demo's home."""
    detached = psutil.process_iter(["cwd"])
    return psutil.Process(demo.process.pid).children(recursive=True) + [
        each for each in detached if Path(each.info["cwd"] or "").is_relative_to(demo.home)
    ]


def left_of(programs):
    _, left = psutil.wait_procs(programs, timeout=5)
    return [each for each in left if each.status() != psutil.STATUS_ZOMBIE]


def open_in_airflow(page):
    page.goto("/")
    page.get_by_role("link", name="Caseward", exact=True).click()
    return page.frame_locator("iframe")


def test_it_runs_its_dags_green_and_says_that_its_data_is_simulated(demo):
    assert "simulated" in demo.said
    assert demo.client.import_errors() == {}
    for kind in ("daily", "retrain"):
        assert f"caseward_service_desk_{kind} is green" in demo.said
        states = {run["state"] for run in demo.client.runs(f"caseward_service_desk_{kind}")}
        assert "success" in states and "failed" not in states


def test_its_next_run_is_scheduled(demo):
    dag = demo.client.request("GET", "/dags/caseward_service_desk_daily")
    assert dag["next_dagrun_run_after"] and not dag["is_paused"]


def test_its_curl_line_gets_a_prediction(demo):
    header, url = re.search(r'curl -H "Authorization: (.+)" (\S+)', demo.said).groups()
    answer = demo.client.http.get(url, headers={"Authorization": header}).json()
    assert 0 < answer["predictions"][0]["prediction"] <= 1


def test_it_listens_on_loopback_only(demo):
    sockets = sockets_of(programs_of(demo), demo.listening_before)
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


def test_an_alert_s_link_leads_through_the_login_to_the_page(demo, page):
    page.goto("/caseward/service_desk")
    assert "/auth/login" in page.url
    log_in(page, demo)
    expect(page.locator("h1")).to_have_text("service_desk")
    assert page.url == f"{demo.address}/caseward/service_desk"


def test_every_page_opens_and_draws_within_its_security_policy(page):
    page.goto("/caseward/")
    page.complaints.clear()
    page.get_by_role("link", name="service_desk · late").click()
    expect(page.locator(".chart").first.locator(".scatterlayer .trace")).to_have_count(5)
    page.get_by_role("link", name="Drift since").first.click()
    expect(page.locator(".chart .barlayer .point").first).to_be_attached()
    for tab, heading in {"Models": "is live", "Data quality": "held", "Cases at risk": "at risk"}.items():
        page.get_by_role("link", name=tab).first.click()
        expect(page.locator("h1")).to_contain_text(heading)
    case = page.locator("td a").first.inner_text()
    page.get_by_role("searchbox").fill(case)
    page.get_by_role("button", name="Search").click()
    expect(page.locator("h1")).to_contain_text("1 open case matches")
    page.get_by_role("link", name=case).click()
    expect(page.locator("h1")).to_have_text(f"Case {case}")
    assert page.complaints == []


def test_an_approval_is_answered_from_its_incident(demo, page):
    frame = open_in_airflow(page)
    frame.locator(".notice", has_text="awaits approval").get_by_role("link").click()
    answer = frame.get_by_role("link", name="Answer in Airflow")
    dag = answer.get_attribute("href").split("/")[2]
    incident = page.frames[1].url
    answer.click()
    page.get_by_role("button", name="Approve").click()
    [run] = demo.client.runs(dag)
    demo.client.wait_for_run(dag, run["dag_run_id"])
    page.goto(incident)
    expect(page.locator("main")).to_contain_text("Approved by admin")
    for address in (incident, "/caseward/churn", "/caseward/"):
        page.goto(address)
        expect(page.locator("main")).not_to_contain_text("awaits approval", ignore_case=True)


def test_on_a_phone_every_page_fits_and_an_incident_is_dealt_with(phone):
    phone.goto("/caseward/churn")
    phone.locator(".notice", has_text="competitor_campaign").get_by_role("link").click()
    incident = phone.url
    for address in ("", "service_desk", *(f"service_desk/{tab}" for tab in ("cases", "models", "quality"))):
        phone.goto(f"/caseward/{address}")
        assert phone.evaluate(TOO_WIDE) == [], address
    phone.goto(incident)
    assert phone.evaluate(TOO_WIDE) == []

    for name, told in {
        "Confirm tracking_outage": "tracking_outage was confirmed by admin",
        "Confirm competitor_campaign": "The verdict on tracking_outage was withdrawn by admin",
        "Reject tracking_outage": "tracking_outage was rejected by admin",
        "Withdraw the verdict on tracking_outage": "The verdict on tracking_outage was withdrawn by admin",
    }.items():
        act(phone, name)
        expect(phone.get_by_role("status")).to_contain_text(told)
    phone.get_by_role("button", name="Acknowledge").click()
    expect(phone.get_by_role("status")).to_contain_text("acknowledged by admin")
    act(phone, "Undo the response")
    expect(phone.locator("main")).to_contain_text("Undone:")
    phone.goto("/caseward/churn")
    expect(phone.locator(".lead")).to_contain_text("Worth knowing")
    expect(phone.locator(".timeline")).to_contain_text("competitor_campaign was undone by admin")


def test_in_airflow_s_frame_a_model_is_rolled_back_and_the_cases_are_downloaded(page, phone):
    phone.goto("/caseward/service_desk/models")
    frame = open_in_airflow(page)
    frame.get_by_role("link", name="service_desk · late").click()
    frame.get_by_role("link", name="Models").click()
    button = frame.get_by_role("button", name="Roll back to version")
    version = button.inner_text().split()[-1]
    button.click()
    frame.get_by_role("button", name="Yes, go ahead").click()
    expect(frame.locator("h1")).to_have_text(f"Version {version} is live")
    expect(frame.locator(".lead")).to_contain_text("by admin")

    act(phone, "Pin version")
    expect(phone.locator("h1")).to_have_text("Nothing was changed")
    frame.get_by_role("link", name="Health").click()
    expect(frame.locator("main")).to_contain_text(f"has since given way to version {version}")
    expect(frame.locator(".facts")).to_contain_text(f"version {version}, on")

    frame.get_by_role("link", name="Cases at risk").first.click()
    frame.get_by_role("combobox", name="team").select_option("network")
    frame.get_by_role("button", name="Filter").click()
    expect(frame.locator("h1")).to_contain_text("matching case")
    expect(frame.locator(".about").filter(has_not_text="team network")).to_have_count(0)
    with page.expect_download() as download:
        frame.get_by_role("link", name="Download CSV").click()
    assert Path(download.value.path()).read_text("utf-8-sig").startswith("case,prediction")

    for theme in ("dark", "light"):
        page.evaluate("theme => localStorage.setItem('theme', theme)", theme)
        expect(frame.locator("html")).to_have_css("color-scheme", theme)

    page.get_by_role("link", name="Caseward", exact=True).click()
    expect(frame.locator("h1")).to_contain_text("attention")


def test_a_double_click_releases_a_held_batch(demo, page, tmp_path):
    rows = [
        "offer,step,time",
        f"X1,Offered,{datetime.now(UTC):%Y-%m-%d} 00:00",
        "X2,Offered,never",
        "X3,Offered,",
    ]
    (tmp_path / "bad.csv").write_text("\n".join(rows))
    command = [Path(sys.executable).with_name("caseward"), "deliver", "churn", tmp_path / "bad.csv"]
    subprocess.run(command, env=demo.variables, check=False)
    page.goto("/caseward/churn/quality")
    page.get_by_role("button", name="Release the good rows").click()
    page.get_by_role("button", name="Yes, go ahead").dblclick()
    expect(page.get_by_role("status")).to_contain_text("were released by admin")
    expect(page.locator("h1")).to_have_text("No delivery is held")


def test_an_action_after_the_login_has_lapsed_leads_back_to_its_page(demo, phone):
    phone.goto("/caseward/service_desk/models")
    phone.context.clear_cookies()
    act(phone, "Pin version")
    phone.get_by_role("link", name="Log in and go back").click()
    log_in(phone, demo)
    act(phone, "Pin version")
    expect(phone.locator("h1")).to_contain_text("is live and pinned")


def test_the_browser_has_asked_no_other_host(demo, page):
    own = (f"{demo.address}/", "data:", "blob:")
    assert any("plotly.js" in url for url in page.requested)
    assert [url for url in page.requested if not url.startswith(own)] == []


def test_ctrl_c_stops_everything(demo):
    programs = programs_of(demo)
    assert len(programs) > 5
    demo.process.send_signal(signal.SIGINT)
    assert demo.process.wait(120) == 0
    assert left_of(programs) == []
    assert not Cluster(demo.home).is_running()


def test_its_airflow_starts_again_as_it_was_and_ends_on_sigterm(demo):
    demo.process.terminate()
    demo.process.wait(120)
    command = [sys.executable, "-c", SERVE, demo.home, str(demo.port)]
    with subprocess.Popen(command, env=demo.variables, stdout=subprocess.PIPE, text=True) as again:
        try:
            password, runs = again.stdout.readline().split()
            programs = psutil.Process(again.pid).children(recursive=True)
        finally:
            again.terminate()
    assert password == demo.login["password"] and int(runs) > 0
    assert left_of(programs) == []
    assert not Cluster(demo.home).is_running()
