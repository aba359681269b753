"""Checking a scenario file against its process and, where there is any, its data."""

from dataclasses import dataclass, field

import pandas as pd

from caseward.process import Process
from caseward.scenarios.reviewing import confusable, implications
from caseward.scenarios.terms import COUNT, PREDICTION, Terms, judgeable


@dataclass
class Review:
    errors: list[str] = field(default_factory=list)
    """Each keeps a scenario from ever being judged."""
    warnings: list[str] = field(default_factory=list)
    implications: dict[str, list[str]] = field(default_factory=dict)
    confusable: list[tuple[str, str]] = field(default_factory=list)


def review(process: Process, training: pd.DataFrame | None, window_cases: int) -> Review:
    found = Review()
    if not process.update.triggers.drift:
        found.errors.append("scenarios are ranked on drift only; add `drift: {}` under update.triggers")
    for scenario in process.described:
        if not scenario.model.covers(process.name, None):
            found.warnings.append(
                f"scenario '{scenario.name}' is about {scenario.model.name}, and is left out"
            )
    if training is None:
        found.warnings.append("there is no model yet to check the features against; give a log")
        return found

    scenarios = [each for each in process.described if each.model.covers(process.name, None)]
    if PREDICTION not in training:
        unseen = [each for each in scenarios if Terms.used_in([each]).prediction]
        found.warnings += [
            f"scenario '{each.name}' names the prediction, which no log holds" for each in unseen
        ]
        scenarios = [each for each in scenarios if each not in unseen]
    terms = Terms.used_in(scenarios)
    [training] = terms.narrowed(training)
    occurring = {name.casefold() for name in training if name.startswith(COUNT) and training[name].any()}
    found.warnings += [
        f"the activity '{name}' does not occur in these cases; check its spelling"
        for name in terms.activities
        if f"{COUNT}{name.strip().casefold()}" not in occurring
    ]
    scenarios, problems = judgeable(scenarios, training)
    found.errors += problems
    for scenario in scenarios:
        found.implications[scenario.name] = [each.words for each in implications(scenario, training)]
        if len(found.implications[scenario.name]) < sum(len(each.priors) for each in scenario.estimates):
            found.warnings.append(f"scenario '{scenario.name}': an estimate has too few cases to be judged")
    if len(scenarios) > 1:
        found.confusable = confusable(scenarios, training, window_cases, process.scenario_threshold)
    return found
