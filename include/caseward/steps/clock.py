"""Setting a process's clock back."""

from dataclasses import replace
from datetime import datetime

from caseward.errors import UserError
from caseward.feed.feed import Feed
from caseward.monitoring.days import day_of
from caseward.process import Process
from caseward.steps.cases import advance
from caseward.steps.scoring import score
from caseward.store import accuracy, cases, rewinding, watches
from caseward.store.connection import Store


def rewind(store: Store, process: Process, to: datetime) -> datetime | None:
    """Undoes the runs after a time, and returns the time of the last one that stays."""
    with store.changing(process.name) as tx:
        if tx.clock <= to:
            raise UserError(f"the last run was as of {tx.clock:%Y-%m-%d %H:%M}; give an earlier --to")
        last = rewinding.last_run_up_to(tx, to)
        time = last or datetime.min.replace(year=100, tzinfo=to.tzinfo)
        rewinding.delete_later_work(tx, time)
        accuracy.forget_cohorts(tx, day_of(time))
        watches.forget_watch(tx)
        feed = Feed(filled_later=tx.state.feed.filled_later)
        tx.state = replace(tx.state, clock=None, events=0, cases=0, feed=feed)
        cases.save_state(tx)
        if last:
            advance(tx, process, last)
            score(tx, process)
        return last
