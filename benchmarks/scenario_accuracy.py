"""Scenario identification beside the paper's rule, on simulated trials. Arguments: the seeds."""

import sys
import time

import numpy as np
import pandas as pd
from scenario_trials import Trial, trials
from scipy.special import logsumexp, ndtri

from caseward import identify

QUANTILES = ndtri((np.arange(100) + 0.5) / 100)


def papers_rule(trial: Trial) -> str | None:
    """The best Bayes factor against a normal reference model, if above 5. Means are conjugate."""
    factors, rows = {}, len(trial.window)
    for scenario in trial.scenarios:
        total = 0.0
        for estimate in scenario["estimates"]:
            old, new = (table[estimate["feature"]].to_numpy() for table in (trial.training, trial.window))
            mean, std = estimate["mean"], estimate["std"]
            stds = std["location"] + std["spread"] * QUANTILES
            variances = stds[stds > 0] ** 2
            of_mean = variances + rows * mean["spread"] ** 2
            fit = (rows - 1) * np.log(variances) + np.log(of_mean)
            fit += rows * (new.var() / variances + (new.mean() - mean["location"]) ** 2 / of_mean)
            reference = rows * np.log(old.var()) + ((new - old.mean()) ** 2).sum() / old.var()
            total += logsumexp(-fit / 2) - np.log(len(fit)) + reference / 2
        factors[scenario["name"]] = total
    best = max(factors, key=factors.get)
    return best if factors[best] > np.log(5) else None


def main(seeds: list[int]) -> None:
    rules = {
        "caseward": lambda trial: identify(trial.training, trial.window, trial.scenarios).identified,
        "paper": papers_rule,
    }
    rows = []
    for seed in seeds:
        for trial in trials(seed):
            for rule, answer in rules.items():
                began = time.process_time()
                named = answer(trial)
                spent = 1000 * (time.process_time() - began)
                right, wrong = named == trial.truth, named not in (None, trial.truth)
                rows.append((rule, seed, trial.error, trial.uncertainty, 100 * right, 100 * wrong, spent))
    results = pd.DataFrame(rows, columns=["rule", "seed", "error", "uncertainty", "right", "wrong", "ms"])
    by_seed = results.groupby(["rule", "seed"])[["right", "wrong", "ms"]].mean()
    print(by_seed.round(1))
    print(by_seed.groupby("rule").agg(["mean", "min", "max"]).round(1))
    print(results.pivot_table("right", ["rule", "error"], "uncertainty").round().astype(int))


if __name__ == "__main__":
    main([int(seed) for seed in sys.argv[1:]] or [0, 1, 2])
