"""Looking for each described event every day, and giving one that is found its episode."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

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
from caseward.monitoring.store import INCIDENTS, open_episodes
from caseward.process import Process
from caseward.process.scenarios import Scenario
from caseward.scenarios import watching
from caseward.scenarios.responses.comparing import LAST_SIGN, NAMED, Background, features_of, topics_of
from caseward.scenarios.responses.ranking import identify_in
from caseward.scenarios.terms import Terms, judgeable


def look_for_scenarios(tx: Transaction, process: Process, live: Version) -> None:
    for scenario, periods in _suspects(tx, process, live):
        is_named = any(each.findings.get(NAMED) == scenario.name for each in open_episodes(tx))
        background = Background.of(tx, process, features_of(scenario))
        if (
            not is_named
            and periods.days.start >= background.first_free_day
            and _wins(tx, process, live, scenario, periods)
        ):
            _give_episode(tx, process, live, scenario, periods)


def _wins(tx: Transaction, process: Process, live: Version, scenario: Scenario, periods: Periods) -> bool:
    if not (len(periods.earlier) and len(periods.recent)):
        return False
    background = Background.of(tx, process, features_of(scenario))
    rivals = background.rivals(process.described)
    tables = background.tables(tx, process, periods, rivals)
    found = identify_in(tx, process, live.version, judgeable(rivals, *tables)[0], *tables)
    return found.identified == scenario.name


def _suspects(tx: Transaction, process: Process, live: Version) -> list[tuple[Scenario, Periods]]:
    """The windows in which a scenario's test passes its limit, the clearest first."""
    named = {each.findings.get(NAMED) for each in open_episodes(tx)}
    by_reference = defaultdict(list)
    for scenario in process.described:
        if scenario.name not in named:
            background = Background.of(tx, process, features_of(scenario))
            by_reference[background.unusual, background.first_free_day].append(scenario)
    stop = day_of(tx.watermark) + 1
    found: list[tuple[float, Scenario, Periods]] = []
    for (unusual, free), scenarios in by_reference.items():
        spans = [range(stop - width, stop) for width in watching.WIDTHS if stop - width >= free]
        for periods in periods_of(tx, process, spans, unusual) if spans else ():
            found += _tested(tx, process, live, scenarios, periods)
            if len(periods.recent) == LATEST_CASES:
                break
    return [(scenario, periods) for z, scenario, periods in sorted(found, key=lambda each: -each[0])]


def _tested(
    tx: Transaction, process: Process, live: Version, scenarios: list[Scenario], periods: Periods
) -> Iterator[tuple[float, Scenario, Periods]]:
    if not (len(periods.recent) and len(periods.earlier)):
        return
    terms = Terms.used_in(scenarios)
    if terms.prediction:
        add_fair_predictions(tx, process, periods)
    named = set(map(process.columns.in_frame, terms.columns))
    read = columns_of(process, live, terms.columns)
    columns = {name: first for name, first in read.items() if process.columns.in_frame(name) in named}
    table = periods.seen.table(columns, {name.strip().casefold(): name for name in terms.activities}.values())
    limit = watching.limit(len(periods.days), len(process.described), process.monitoring.false_alarm_every)
    for scenario in scenarios:
        with suppress(UserError):  # The next ranking names a scenario that cannot be judged.
            if (z := watching.z_score(scenario, table, periods)) > limit:
                yield z, scenario, periods


def _give_episode(
    tx: Transaction, process: Process, live: Version, scenario: Scenario, periods: Periods
) -> None:
    """That of the same change, if the general tests have found it too."""
    first, features = periods.days.start, features_of(scenario)
    named = {NAMED: scenario.name, LAST_SIGN: periods.days[-1]}
    for episode in open_episodes(tx):
        is_near = abs(day_of(episode.since) - first) <= max(WEEK, len(periods.days) / 2)
        if is_near and features & features_in(episode) and NAMED not in episode.findings:
            # The daily counts date a change to the day, which a window of fixed width cannot.
            unusual = Background.of(tx, process, features, episode).unusual
            dated = periods_since(tx, process, day_of(episode.since), unusual)
            since = episode.since if _wins(tx, process, live, scenario, dated) else start_of(first)
            tx.update(INCIDENTS, episode, findings=episode.findings | named, since=since, found_at=tx.clock)
            return
    harm = harm_of(load_model(tx, live), periods, [])
    findings = named | {"topics": topics_of(scenario), "moves": [], "harm": harm}
    title = f"drift since {written(first)}, identified as {scenario.name}"
    severity: Severity = "warning" if harm["is_harmful"] else "info"
    open_episode(tx, Incident("drift", severity, title, start_of(first), tx.clock, tx.clock, {}, findings))
