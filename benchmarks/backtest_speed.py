"""`caseward backtest --strategy ensemble` beside paper_baseline.py: CPU time and F1, log by log."""

import argparse
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from backtest_logs import PERMITS, backtest, baseline

GROUPS = {"permits": PERMITS, "fines": ["traffic"]}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=GROUPS)
    only = parser.parse_args().only
    print("| Logs | Baseline CPU s | Caseward CPU s | Ratio | Baseline F1 | Caseward F1 |")
    print("|---|--:|--:|--:|--:|--:|")
    with TemporaryDirectory() as scratch:
        for group in [only] if only else GROUPS:
            pairs = [
                (backtest(log, Path(scratch), "--strategy", "ensemble"), baseline(log))
                for log in GROUPS[group]
            ]
            ours, theirs = (sum(run.cpu_seconds for run in runs) for runs in zip(*pairs, strict=True))
            our_f1 = mean(run.output["strategies"]["ensemble"]["f1"] for run, _ in pairs)
            their_f1 = mean(run.output["f1"] for _, run in pairs)
            costs = f"{theirs:.1f} | {ours:.1f} | {theirs / ours:.1f}"
            print(f"| {group} | {costs} | {their_f1:.3f} | {our_f1:.3f} |", flush=True)
