"""Looking for each described event every day, and giving one that is found its episode."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from caseward.alerts.alert import Severity
from caseward.days import WEEK, day_of, start_of, written
from caseward.db.connection import Transaction
from caseward.errors import UserError
from caseward.models.registry import Version
from caseward.models.serving import load_model
from caseward.monitoring.drift.episodes import features_in
from caseward.monitoring.drift.harm import harm_of
from caseward.monitoring.drift.keeping import open_episode
from caseward.monitoring.drift.periods import Periods
from caseward.monitoring.drift.store import add_fair_predictions, columns_of, periods_of, periods_since
from caseward.monitoring.incidents import Incident
from caseward.monitoring.situation import LATEST_CASES
from caseward.monitoring.store import INCIDENTS, open_episodes, recent_episodes
from caseward.process import Process
from caseward.process.scenarios import Scenario
from caseward.scenarios import watching
from caseward.scenarios.responses.comparing import LAST_SIGN, NAMED, Background, features_of, topics_of
from caseward.scenarios.responses.ranking import identify_in
from caseward.scenarios.tables import Table
from caseward.scenarios.terms import Terms, judgeable


class Suspect(NamedTuple):
    """A scenario whose own test has passed its limit in a window."""

    scenario: Scenario
    periods: Periods
    z: float


def look_for_scenarios(tx: Transaction, process: Process, live: Version) -> None:
    """A cheap test finds the suspects. One that then also wins the full ranking gets an episode."""
    backgrounds = _backgrounds(tx, process)
    suspects = sorted(_suspects(tx, process, live, backgrounds), key=lambda each: -each.z)
    for scenario, periods, _ in suspects:
        # An episode that a clearer suspect was given may have taken this scenario, or its days.
        background = backgrounds.get(scenario.name)
        if background is None or periods.days.start < background.first_free_day:
            continue
        if _winner(tx, process, live, background, periods) == scenario.name:
            _give_episode(tx, process, live, scenario, background, periods)
            backgrounds = _backgrounds(tx, process)


def _backgrounds(tx: Transaction, process: Process) -> dict[str, Background]:
    """By name, of the scenarios to look for: those that have no open episode."""
    named, episodes = {each.findings.get(NAMED) for each in open_episodes(tx)}, recent_episodes(tx)
    return {
        scenario.name: Background.of(episodes, process, features_of(scenario))
        for scenario in process.described
        if scenario.name not in named
    }


def _suspects(
    tx: Transaction, process: Process, live: Version, backgrounds: dict[str, Background]
) -> Iterator[Suspect]:
    # Scenarios with the same background share their samples of cases.
    sharing = defaultdict(list)
    for scenario in process.described:
        if background := backgrounds.get(scenario.name):
            sharing[background.unusual, background.first_free_day].append(scenario)
    stop = day_of(tx.watermark) + 1
    for (unusual, first_free_day), scenarios in sharing.items():
        windows = [range(stop - width, stop) for width in watching.WIDTHS if stop - width >= first_free_day]
        for periods in periods_of(tx, process, windows, unusual) if windows else ():
            if len(periods.recent) and len(periods.earlier):
                yield from _suspects_in(tx, process, live, scenarios, periods)
            if len(periods.recent) == LATEST_CASES:  # A wider window would have no more.
                break


def _suspects_in(
    tx: Transaction, process: Process, live: Version, scenarios: list[Scenario], periods: Periods
) -> Iterator[Suspect]:
    terms = Terms.used_in(scenarios)
    if terms.prediction:
        add_fair_predictions(tx, process, periods)
    named = set(map(process.columns.in_frame, terms.columns))
    read = columns_of(process, live, terms.columns)
    columns = {name: first for name, first in read.items() if process.columns.in_frame(name) in named}
    frame = periods.seen.table(columns, {name.strip().casefold(): name for name in terms.activities}.values())
    both, earlier = Table(frame, "recent"), Table(frame[: len(periods.earlier)], "earlier")
    limit = watching.limit(len(periods.days), len(process.described), process.monitoring.false_alarm_every)
    for scenario in scenarios:
        with suppress(UserError):  # The next ranking names a scenario that cannot be judged.
            if (z := watching.z_score(scenario, both, earlier, periods)) > limit:
                yield Suspect(scenario, periods, z)


def _winner(
    tx: Transaction, process: Process, live: Version, background: Background, periods: Periods
) -> str | None:
    """The scenario that the full ranking identifies on these cases."""
    if not (len(periods.earlier) and len(periods.recent)):
        return None
    rivals = background.rivals(process.described)
    tables = background.tables(tx, process, periods, rivals)
    return identify_in(tx, process, live.version, judgeable(rivals, *tables)[0], *tables).identified


def _give_episode(
    tx: Transaction,
    process: Process,
    live: Version,
    scenario: Scenario,
    background: Background,
    periods: Periods,
) -> None:
    """That of the same change, if the general tests have found it too."""
    first, features = periods.days.start, features_of(scenario)
    named = {NAMED: scenario.name, LAST_SIGN: periods.days[-1]}
    for episode in open_episodes(tx):
        is_near = abs(day_of(episode.since) - first) <= max(WEEK, len(periods.days) / 2)
        if is_near and features & features_in(episode) and NAMED not in episode.findings:
            # The daily counts date a change to the day, which a window of fixed width cannot.
            unusual = Background.of(recent_episodes(tx), process, features, episode).unusual
            dated = periods_since(tx, process, day_of(episode.since), unusual)
            still_wins = _winner(tx, process, live, background, dated) == scenario.name
            since = episode.since if still_wins else start_of(first)
            tx.update(INCIDENTS, episode, findings=episode.findings | named, since=since, found_at=tx.clock)
            return
    harm = harm_of(load_model(tx, live), periods, [])
    findings = named | {"topics": topics_of(scenario), "moves": [], "harm": harm}
    title = f"drift since {written(first)}, identified as {scenario.name}"
    severity: Severity = "warning" if harm["is_harmful"] else "info"
    open_episode(tx, Incident("drift", severity, title, start_of(first), tx.clock, tx.clock, {}, findings))
