"""The public logs of the updating paper, and a timed run of a program on them."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
PROCESSES = HERE.parent / "tests" / "processes"
PERMITS = [f"BPIC15_{number}" for number in range(1, 6)]


@dataclass(frozen=True)
class Run:
    output: dict
    cpu_seconds: float
    megabytes: float


def timed(*command: str | Path) -> Run:
    """The CPU time and peak memory of the whole process, imports and reading included."""
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(map(str, command))}")
    kilobytes = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
    return Run(json.loads(output), usage.ru_utime + usage.ru_stime, kilobytes / 1024)


def baseline(log: str) -> Run:
    return timed(sys.executable, HERE / "paper_baseline.py", "run", log)


def backtest(log: str, scratch: Path, *options: str, permits: str = "permits") -> Run:
    if not os.environ.get("CASEWARD_LOGS"):
        raise SystemExit("Set CASEWARD_LOGS to the folder of public logs.")
    if log == "traffic":
        process, file, train, step = "fines", scratch / "fines.parquet", "8641", "4320"
        if not file.exists():
            subprocess.run([sys.executable, HERE / "paper_baseline.py", "export", log, file], check=True)
    else:
        process, train, step = permits, "300", "150"
        file = Path(os.environ["CASEWARD_LOGS"]) / "real" / f"{log}.xes.gz"
    command = Path(sys.executable).with_name("caseward"), "backtest", PROCESSES / f"{process}.yaml", file
    return timed(*command, "--train", train, "--step", step, "--json", *options)
