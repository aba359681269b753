import re
import stat

import pytest
from cryptography.fernet import Fernet

from tests.deployment.conftest import PACKAGES, ROOT

pytestmark = pytest.mark.slow


def test_secrets_are_fresh_private_and_never_replaced(project):
    first = project.make_env()
    assert project.make_env() == first
    assert stat.S_IMODE(project.env_file.stat().st_mode) == 0o600
    Fernet(first["AIRFLOW_FERNET_KEY"])
    project.env_file.unlink()
    assert len({*first.values(), *project.make_env().values()}) == 2 * len(first)


def test_no_secret_has_a_default(project):
    project.make_env()
    # Without its token the scoring service does not start, and the others do.
    assert (
        project.config(CASEWARD_API_TOKEN="")["services"]["scoring"]["environment"]["CASEWARD_API_TOKEN"]
        == ""
    )
    for name in project.make_env().keys() - {"CASEWARD_API_TOKEN"}:
        with pytest.raises(ValueError, match=rf"{name}.*run make \.env"):
            project.config(**{name: ""})


def test_only_airflow_and_scoring_are_published_and_on_loopback(project):
    services = project.config(AIRFLOW_PORT="8090")["services"]
    published = [
        (name, port["host_ip"], port["published"])
        for name, service in services.items()
        for port in service.get("ports", [])
    ]
    assert published == [("api-server", "127.0.0.1", "8090"), ("scoring", "127.0.0.1", "8000")]
    assert services["api-server"]["environment"]["AIRFLOW__API__BASE_URL"] == "http://localhost:8090"


def test_services_are_watched_workers_scale_and_one_kind_sees_the_inbox(project):
    services = project.config(WORKERS="3", TRAINERS="2")["services"]
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["migrate"]
    assert [services[name]["deploy"]["replicas"] for name in ("worker", "trainer")] == [3, 2]
    from_host = [
        (name, volume["source"], volume["read_only"])
        for name, service in services.items()
        for volume in service["volumes"]
        if volume["type"] == "bind"
    ]
    assert from_host == [("worker", str(project.folder / "include/processes/inbox"), True)]


def test_the_servers_are_pinned_to_the_series_that_is_tested(project):
    services = project.config()["services"]
    major = re.fullmatch(r"postgres:(\d+)\.\d+-\w+", services["postgres"]["image"])[1]
    series = re.fullmatch(r"redis:(\d+\.\d+)\.\d+-\w+", services["redis"]["image"])[1]
    assert {f"postgresql {major}.*", f"redis-server {series}.*"} <= set(PACKAGES)


def test_the_image_copies_what_exists_and_holds_the_versions_that_are_tested():
    allowed = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    for line in re.findall(r"^COPY (?:--\S+ )?(.+) \S+$", (ROOT / "Dockerfile").read_text(), re.MULTILINE):
        for source in line.split():
            assert (ROOT / source).exists() and any(each.startswith(source) for each in allowed)
    astro, demo, image, dev = (
        set((ROOT / f"requirements{kind}.txt").read_text().splitlines())
        for kind in ("-astro", "", "-image", "-dev")
    )
    pins = [{line.split()[0] for line in lock} for lock in (astro, demo, image, dev)]
    assert pins[0] < pins[1] < pins[2] < pins[3]
    assert not any("celery" in line for line in demo) and not any("airflow" in line for line in astro)
