"""Runs the benchmarks that are named, or all of them."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

HERE = Path(__file__).parent
SCRATCH = "a scratch folder"
# These time nothing, so they take the second core while the next ones run.
ACCURACY = {
    "live": ["live_accuracy.py"],
    "remaining": ["live_accuracy.py", "--remaining", "sepsis", "incidents", "helpdesk"],
    "triggers": ["triggers.py", "--seeds", "0", "1"],
    "slow_down": ["triggers.py", "--seeds", "0", "--slow"],
    "live_events": ["live_events.py"],
    "live_harm": ["live_harm.py"],
}
CPU_TIME = {
    "history": ["history.py"],
    "open_cases": ["open_cases.py"],
    "days": ["days.py"],
    "backtest": ["backtest_speed.py"],
    "loading": ["loading.py"],
    "shaping": ["shaping.py"],
    "replay": ["replay_day.py"],
    "memory": ["training_memory.py"],
    "change_points": ["change_points.py", "--bose"],
    "scenarios": ["scenario_speed.py"],
    "startup": ["startup.py"],
}
# These come last, and have the machine to themselves.
LATENCY = {
    "service": ["service.py"],
    "pages": ["pages.py", SCRATCH],
    "interfaces": ["interfaces.py"],
}
PARTS = ACCURACY | CPU_TIME | LATENCY


def succeeds(part: str) -> bool:
    (script, *arguments), began = PARTS[part], time.monotonic()
    with TemporaryDirectory() as scratch:
        arguments = [scratch if argument == SCRATCH else argument for argument in arguments]
        command = [sys.executable, HERE / script, *arguments]
        done = subprocess.run(command, check=False, stdout=subprocess.PIPE, text=True)
    minutes = (time.monotonic() - began) / 60
    print(f"\n## {part}: benchmarks/{script}, in {minutes:.1f} minutes\n{done.stdout}", flush=True)
    return done.returncode == 0


def failures(parts: list[str]) -> list[str]:
    def among(kind: dict[str, list[str]]) -> list[str]:
        return [part for part in parts if part in kind and not succeeds(part)]

    with ThreadPoolExecutor(2) as cores:
        first, second = cores.map(among, (ACCURACY, CPU_TIME))
    return first + second + among(LATENCY)


if __name__ == "__main__":
    parts = sys.argv[1:] or list(PARTS)
    if unknown := [part for part in parts if part not in PARTS]:
        raise SystemExit(f"There is no part '{unknown[0]}'. The parts are: {' '.join(PARTS)}")
    if not os.environ.get("CASEWARD_LOGS") and not {"startup", "pages", "scenarios", "shaping"}.issuperset(
        parts
    ):
        raise SystemExit("Set CASEWARD_LOGS to the folder of public logs.")
    if failed := failures(parts):
        raise SystemExit(f"Failed: {' '.join(failed)}")
