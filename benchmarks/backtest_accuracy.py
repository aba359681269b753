"""Mean F1 of all six strategies on the six public logs, with the paper's Table 1 in brackets."""

from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from backtest_logs import PERMITS, Run, backtest

STRATEGIES = ("baseline", "non_cumulative", "cumulative", "ensemble", "sampling", "drift")
# Márquez-Chamorro et al. (2022), Updating Prediction Models for Predictive Process Monitoring.
PAPER = {
    "BPIC15_1": (0.859, 0.908, 0.901, 0.921, 0.909, 0.895),
    "BPIC15_2": (0.804, 0.849, 0.907, 0.882, 0.849, 0.791),
    "BPIC15_3": (0.710, 0.790, 0.816, 0.841, 0.756, 0.726),
    "BPIC15_4": (0.884, 0.926, 0.905, 0.925, 0.890, 0.832),
    "BPIC15_5": (0.897, 0.916, 0.913, 0.922, 0.915, 0.905),
    "traffic": (0.652, 0.694, 0.704, 0.714, 0.705, None),
}


def print_table(title: str, runs: dict[str, Run], beside_paper: bool) -> None:
    print(f"\n| {title} | {' | '.join(STRATEGIES)} |\n|---|{'--:|' * len(STRATEGIES)}")
    scores = {log: [run.output["strategies"][name]["f1"] for name in STRATEGIES] for log, run in runs.items()}
    for log, row in scores.items():
        cells = [
            f"{ours:.3f}" + (f" ({theirs:.3f})" if beside_paper and theirs else "")
            for ours, theirs in zip(row, PAPER[log], strict=True)
        ]
        print(f"| {log} | {' | '.join(cells)} |")
    if len(runs) > 1:
        print(
            f"| mean | {' | '.join(f'{mean(column):.3f}' for column in zip(*scores.values(), strict=True))} |"
        )
    cpu, peak = sum(run.cpu_seconds for run in runs.values()), max(run.megabytes for run in runs.values())
    print(f"\n{cpu:.0f} CPU seconds, at most {peak:.0f} MB", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        for process in ("permits", "permits_known"):
            runs = {log: backtest(log, Path(scratch), permits=process) for log in PERMITS}
            print_table(f"{process}.yaml", runs, beside_paper=process == "permits")
        print_table("fines.yaml", {"traffic": backtest("traffic", Path(scratch))}, beside_paper=True)
