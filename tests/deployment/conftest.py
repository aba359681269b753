import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from caseward.db.embedded.binaries import from_conda_forge
from caseward.errors import UserError

ROOT = Path(__file__).parents[2]
# The versions of the images in docker-compose.yaml.
PACKAGES = ["docker-compose >=2.24", "postgresql 17.*", "redis-server 7.2.*"]


@pytest.fixture(scope="package")
def programs(tmp_path_factory):
    try:
        prefix = from_conda_forge(
            "Compose with its servers", PACKAGES, tmp_path_factory.mktemp("conda") / "env"
        )
    except UserError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"Redis and Compose could not be fetched: {error.__cause__}")
    return prefix / "bin"


class Project:
    """A copy of the Compose file, with the .env that `make` writes for it."""

    def __init__(self, folder, programs):
        self.folder, self.programs = folder, programs
        for name in ("docker-compose.yaml", "Makefile"):
            shutil.copy(ROOT / name, folder)
        self.env_file = folder / ".env"
        self.make_env()

    def make_env(self):
        subprocess.run(["make", ".env", f"PYTHON={sys.executable}"], cwd=self.folder, check=True)
        return dict(line.split("=", 1) for line in self.env_file.read_text().splitlines())

    def config(self, **variables):
        """The file as Compose resolves it. This asks no Docker engine."""
        command = [self.programs / "docker-compose", "config", "--format", "json"]
        variables |= {"HOME": str(self.folder)}
        done = subprocess.run(command, cwd=self.folder, env=variables, capture_output=True, text=True)
        if done.returncode or done.stderr:
            raise ValueError(done.stderr)
        return json.loads(done.stdout.replace("$$", "$"))


@pytest.fixture
def project(tmp_path_factory, programs):
    return Project(tmp_path_factory.mktemp("project"), programs)
