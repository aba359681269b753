"""Runs the benchmarks that are named, or all of them, one after another."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

HERE = Path(__file__).parent
SCRATCH = "a scratch folder"
PARTS = {
    "live": ["live_accuracy.py"],
    "remaining": ["live_accuracy.py", "--remaining", "incidents", "helpdesk"],
    "startup": ["startup.py"],
    "history": ["history.py"],
    "open_cases": ["open_cases.py"],
    "loading": ["loading.py"],
    "shaping": ["shaping.py"],
    "replay": ["replay_day.py"],
    "live_events": ["live_events.py"],
    "live_harm": ["live_harm.py"],
    "days": ["days.py"],
    "memory": ["training_memory.py"],
    "interfaces": ["interfaces.py"],
    "service": ["service.py"],
    "pages": ["pages.py", SCRATCH],
    "backtest": ["backtest_speed.py"],
    "change_points": ["change_points.py", "--bose"],
    "triggers": ["triggers.py"],
    "scenarios": ["scenario_speed.py"],
}


def succeeds(part: str) -> bool:
    script, *arguments = PARTS[part]
    print(f"\n## {part}: benchmarks/{script}", flush=True)
    with TemporaryDirectory() as scratch:
        arguments = [scratch if argument == SCRATCH else argument for argument in arguments]
        return subprocess.run([sys.executable, HERE / script, *arguments], check=False).returncode == 0


if __name__ == "__main__":
    parts = sys.argv[1:] or list(PARTS)
    if unknown := [part for part in parts if part not in PARTS]:
        raise SystemExit(f"There is no part '{unknown[0]}'. The parts are: {' '.join(PARTS)}")
    if not os.environ.get("CASEWARD_LOGS") and not {"startup", "pages", "scenarios", "shaping"}.issuperset(
        parts
    ):
        raise SystemExit("Set CASEWARD_LOGS to the folder of public logs.")
    if failed := [part for part in parts if not succeeds(part)]:
        raise SystemExit(f"Failed: {' '.join(failed)}")
