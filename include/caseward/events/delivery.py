"""One batch from any source: stored whole, or held whole."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from caseward.alerts import outbox
from caseward.alerts.alert import Alert, Severity
from caseward.db.connection import Store, Transaction
from caseward.errors import UserError
from caseward.events import erasure
from caseward.events.store import batches, ids, matching, quarantine, readings, received, shaped, staging
from caseward.events.store.batches import Batch, Hold
from caseward.events.store.renamings import FEWEST_REWRITTEN, match_renamed, rewritten_outcomes
from caseward.log.expectations import Mistaken, Result
from caseward.log.judging import Judge, Verdict
from caseward.log.parsing import Chunk
from caseward.log.raw import UnreadableSource, UnsettledDates
from caseward.log.rereading import Rereading
from caseward.process import Process
from caseward.process.columns import Columns
from caseward.timeline import facts
from caseward.timeline.facts import Kind

READ_AFRESH = "set that again, or give the process a new name to read everything afresh"
# An expectation that failed within this span has had its alert.
SAME_CAUSE = timedelta(days=30)
BEFORE_ANY_EVENT = datetime(100, 1, 1, tzinfo=UTC)
SERVICE = "the service"
"""In the place of a file's name, for the events that were sent one by one."""


@dataclass(frozen=True)
class Delivery:
    name: str
    checksum: str
    """A delivery takes the place of a refused one with the same checksum."""
    chunks: Iterable[Chunk]
    same_by: Sequence[str] | None = None
    """Attributes that tell apart rows of one case, activity and time, if the source knows of any."""
    due: datetime | None = None
    """The earliest run for which its events count, if not the one that takes it."""


def deliver(
    tx: Transaction, process: Process, name: str, checksum: str, chunks: Iterable[Chunk], as_of: datetime
) -> Batch | None:
    """None if this content has been dealt with before."""
    if batches.is_settled(tx, checksum, reading_of(process)):
        return None
    return take(tx, process, Delivery(name, checksum, chunks), as_of)[0]


def take(tx: Transaction, process: Process, delivery: Delivery, as_of: datetime) -> tuple[Batch, bool]:
    """The batch, and whether it brought anything new."""
    reading = reading_of(process)
    batch = batches.open_batch(tx, delivery.name, delivery.checksum, reading, process.columns, as_of)
    try:
        with staging.staging(tx):
            newly_bad = _validate_and_store(tx, process, batch, delivery)
    except Mistaken:
        raise
    except UserError as error:
        batch, newly_bad = _unreadable(batch, error), 0
    batches.save_batch(tx, batch)
    if batch.status != "stored":
        outbox.raise_alert(tx, _held_alert(process, batch))
    # A new row of an audit table may give no event yet.
    has_new_rows = process.columns.shape.audit and batch.rows > batch.rejected + batch.duplicates
    return batch, bool(
        batch.status != "stored" or batch.stored or batch.corrected or newly_bad or has_new_rows
    )


def release(store: Store, process: Process, batch_id: int, actor: str) -> Batch:
    """Stores the good rows of a held batch. Its bad rows stay in quarantine."""
    with store.acting(process.name) as tx, staging.staging(tx):
        batch = batches.find_batch(tx, batch_id)
        if batch is None or batch.status != "held":
            raise UserError(f"{process.name} has no held batch {batch_id}; `caseward batches` lists them")
        if not batch.may_be_released:
            raise UserError(f"batch {batch_id} cannot be released: {batch.reason}")
        staging.stage_held(tx, batch_id)
        _store(tx, process, batch, None, tx.state.clock or BEFORE_ANY_EVENT)
        batch.reason = f"released by {actor}; {batch.reason}"
        batches.save_batch(tx, batch)
        facts.record(tx, Kind.RELEASED, actor, batch_id=batch_id)
        return batch


def dismiss(store: Store, process: Process, batch_id: int, actor: str) -> Batch:
    """Gives up a refused batch with its rows. Its file is read again only if it or the settings change."""
    with store.acting(process.name) as tx:
        batch = batches.find_batch(tx, batch_id)
        if batch is None or batch.status not in ("held", "unreadable"):
            raise UserError(f"{process.name} has no held batch {batch_id}; `caseward batches` lists them")
        batches.dismiss(tx, batch)
        facts.record(tx, Kind.DISMISSED, actor, batch_id=batch_id)
        return batch


def take_received(store: Store, process: Process, as_of: datetime) -> list[Batch]:
    """Stores, as one batch, what the service has validated and acknowledged since the last run."""
    with store.changing(process.name) as tx:
        if not received.any_received(tx):
            return []
        with staging.staging(tx):
            batch = batches.open_batch(tx, SERVICE, "", reading_of(process), process.columns, as_of)
            batch.rows, period = received.stage_received(tx, batch.id, process.columns)
            erasure.drop_forgotten_from_staged(tx)
            _store(tx, process, batch, None, as_of)
            batches.save_period(tx, batch.id, period)
            batches.save_batch(tx, batch)
        return [batch]


def supersede(tx: Transaction, batch_ids: Iterable[int], name: str, as_of: datetime) -> None:
    """Withdraws refused batches. Whoever was told of one hears that it is over."""
    for batch_id in batch_ids:
        if batches.supersede(tx, batch_id):
            title = f"{name} was delivered again, and replaces the held batch {batch_id}"
            outbox.raise_alert(
                tx, Alert(f"replaced batch {batch_id}", as_of, "batch_replaced", "info", title)
            )


def reading_of(process: Process) -> str:
    """A refused file is read again when these settings change."""
    settings = process.columns.model_dump_json(exclude_defaults=True) + str(process.source.hold_above)
    settings += "".join(expectation.model_dump_json() for expectation in process.expectations)
    settings += process.renamed.model_dump_json(exclude_defaults=True).strip("{}")
    return hashlib.sha256(settings.encode()).hexdigest()[:16]


def _validate_and_store(tx: Transaction, process: Process, batch: Batch, delivery: Delivery) -> int:
    """Returns the number of bad rows that were not known before."""
    verdict, mended = _stage(tx, process, batch, delivery)
    erasure.drop_forgotten_from_staged(tx)
    if process.columns.id:
        batch.rejected += staging.reject_clashing_ids(tx, process.columns)
    supersede(tx, staging.held_batches_within_staged(tx, batch.file), batch.file, batch.as_of)
    supersede(tx, quarantine.corrected_whole(tx, batch.file, batch.rows), batch.file, batch.as_of)
    quarantine.settle_mended(tx, mended)
    newly_bad = staging.quarantine_staged(tx)
    # Rows that are stored were accepted once, and an export may repeat them for ever.
    failures = [
        result
        for result, lines in verdict.results
        if result.action in ("hold", "warn") and staging.has_news(tx, lines.tolist())
    ]
    if not (held := _reason_to_hold(tx, process, batch, failures, bool(mended))):
        held = _store_unless_it_rewrites(tx, process, batch, delivery)
    if held:
        staging.hold_staged(tx)
        batch.status, (batch.hold, batch.reason) = "held", held
    else:
        for result in failures:
            if not batches.has_failed_lately(tx, result, batch.as_of, SAME_CAUSE):
                outbox.raise_alert(tx, _warning(process, batch, result))
    return newly_bad


def _stage(tx: Transaction, process: Process, batch: Batch, delivery: Delivery) -> tuple[Verdict, list[str]]:
    """Stages the good rows and the bad. Returns the verdict, and the quarantined rows that came back."""
    columns, mended = process.columns, []
    judge, rereading = Judge(columns, process.expectations), Rereading(columns, batches.earlier_columns(tx))
    for chunk in delivery.chunks:
        staging.stage(tx, batch.id, chunk, columns)
        judge.add(chunk.good, chunk.events)
        for rows in rereading.as_read_before(chunk):
            staging.stage_as_before(tx, rows)
        batch.rows += len(chunk.events) + len(chunk.rejected)
        batch.rejected += len(chunk.rejected)
        batch.day_first = chunk.day_first
        mended += list(chunk.mends)
    verdict = judge.verdict(
        batches.stored_periods(tx), None if batch.as_of == BEFORE_ANY_EVENT else batch.as_of
    )
    staging.reject(tx, batch.id, verdict.rejected, columns)
    batch.rejected += len(verdict.rejected)
    batch.expectations = [result for result, _ in verdict.results]
    if verdict.period:
        batches.save_period(tx, batch.id, verdict.period)
    return verdict, mended


def _reason_to_hold(
    tx: Transaction, process: Process, batch: Batch, failures: list[Result], mends: bool
) -> tuple[Hold, str] | None:
    if conflict := readings.find_conflict(tx):
        rows, cause = f"{conflict['rows']:,} of its rows, such as line {conflict['line']},", conflict["cause"]
        if conflict["doubles"]:
            return Hold.DOUBLING, f"{rows} were stored with {cause} and would now be doubled; {READ_AFRESH}"
        return Hold.MIXED_READINGS, f"{rows} do not fit their cases as stored with {cause}; {READ_AFRESH}"
    if holding := [result.failure for result in failures if result.action == "hold"]:
        return Hold.EXPECTATION, "; ".join(holding)
    if not mends and staging.count_unaccepted(tx) > process.source.hold_above * batch.rows:
        fault = staging.commonest_fault(tx)
        return Hold.BAD_ROWS, f"{batch.rejected:,} of {batch.rows:,} rows are bad, such as {fault}"
    return None


def _store_unless_it_rewrites(
    tx: Transaction, process: Process, batch: Batch, delivery: Delivery
) -> tuple[Hold, str] | None:
    """An export that shows a mishap on its old rows too would leave no history to notice it by."""
    tx.execute("SAVEPOINT storing")
    quarantine.settle(tx, quarantine.corrected_in_staged(tx, process.columns))
    _store(tx, process, batch, delivery.same_by, delivery.due or batch.as_of)
    if batch.corrected < FEWEST_REWRITTEN or not (reason := rewritten_outcomes(tx, process, batch.id)):
        return None
    tx.execute("ROLLBACK TO SAVEPOINT storing")
    batch.stored = batch.corrected = batch.duplicates = 0
    return Hold.REWRITES_OUTCOMES, reason


def _store(
    tx: Transaction, process: Process, batch: Batch, same_by: Sequence[str] | None, due: datetime
) -> None:
    columns, shape = process.columns, process.columns.shape
    if runs_backwards := shape.newest_first and batch.file != SERVICE:
        shaped.reverse_staged(tx)
    if shape.times:
        shaped.keep_latest_staged(tx)
    known_changes = shaped.replace_changes_by_events(tx, batch.id, columns) if shape.audit else None
    if columns.id:
        batch.reuses_ids = ids.separate_cases(tx)
    if may_be_known := batches.any_stored(tx):
        if not shape.has_own_keys and readings.match_as_read_before(tx):
            batch.corrected = staging.correct_from_staged(tx, due)
        if not (columns.id or shape.has_own_keys) and match_renamed(tx, process.renamed.activities):
            batch.corrected += staging.correct_from_staged(tx, due)
        _match(tx, columns, batch, same_by)
        batch.corrected += staging.correct_from_staged(tx, due)
        if runs_backwards:
            shaped.put_older_pieces_first(tx)
    batch.status = "stored"
    batch.stored = staging.store_staged(tx, due, may_be_known)
    if shape.order:
        shaped.sort_ties(tx, columns, due)
    unchanged = batch.rows - batch.rejected - batch.corrected - batch.stored
    batch.duplicates = unchanged if known_changes is None else known_changes


def _match(tx: Transaction, columns: Columns, batch: Batch, same_by: Sequence[str] | None) -> None:
    """Finds the stored event, if any, that each staged row is."""
    is_export = batch.file != SERVICE
    if columns.shape.has_own_keys:
        shaped.match_by_key(tx)
    elif not columns.id:
        matching.match_by_content(tx, same_by, is_export=is_export)
    elif batch.reuses_ids or batches.has_reused_ids(tx, columns.id) or not ids.match_unless_reused(tx):
        batch.reuses_ids = True
        ids.match_within_cases(tx, columns.in_frame(columns.id), same_by, is_export)
    elif batches.had_another_id(tx, columns.id):
        matching.match_by_content(tx, same_by, new_id=columns.in_frame(columns.id))


def _unreadable(batch: Batch, error: UserError) -> Batch:
    reason, hold = str(error), Hold.UNREADABLE
    if isinstance(error, UnreadableSource):
        reason = error.discreet
        hold = Hold.UNSETTLED_DATES if isinstance(error.cause, UnsettledDates) else hold
    return Batch(batch.id, batch.file, batch.as_of, "unreadable", reason, hold=hold)


def _held_alert(process: Process, batch: Batch) -> Alert:
    block = {Hold.EXPECTATION: "expectations", Hold.REWRITES_OUTCOMES: "renamed"}.get(
        batch.hold or Hold.BAD_ROWS, "columns"
    )
    severity: Severity = "critical" if batch.hold is Hold.REWRITES_OUTCOMES else "warning"
    advice = f"Correct it, or `{block}` in the process file; the next run reads it again."
    if batch.may_be_released:
        advice += f" To take its good rows as they are: caseward release {process.name} {batch.id}"
    title = f"{batch.file} was held, and none of it was stored"
    key = f"batch {batch.id} {reading_of(process)}"
    return Alert(key, batch.as_of, "held_batch", severity, title, [batch.reason or "", advice])


def _warning(process: Process, batch: Batch, result: Result) -> Alert:
    return Alert(
        f"expectation {result.expectation} {batch.id}",
        batch.as_of,
        "expectation",
        "warning",
        f"{batch.file} fails {result.title}",
        [f"The delivery was stored, though {result.finding}."],
        action=f"Mend the source or `expectations`. It alerts again only after {SAME_CAUSE.days} good days.",
        path=f"/caseward/{process.name}/quality?batch={batch.id}",
    )
