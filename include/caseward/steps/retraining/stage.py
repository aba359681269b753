"""What the stages of a retraining have in common."""

from collections.abc import Callable

from caseward.process import Process
from caseward.store import retrainings
from caseward.store.connection import Store, Transaction
from caseward.store.retrainings import Retraining, Stage

Work = Callable[[Transaction, Process, Retraining], str | None]
"""Returns a result to end the retraining with, or None to go on."""
Step = Callable[[Store, Process, int], Retraining]


def stage(needs: Stage, reaches: Stage) -> Callable[[Work], Step]:
    """Makes a step of the work. It does nothing when it finds the retraining at another stage."""

    def as_step(work: Work) -> Step:
        def step(store: Store, process: Process, retraining_id: int) -> Retraining:
            with store.changing(process.name) as tx:
                retraining = retrainings.get_retraining(tx, retraining_id)
                if retraining.stage != needs:
                    return retraining
                if retraining.question == tx.state.question and tx.state.labelling == process.labelling:
                    result = work(tx, process.updated_by(**retraining.changes), retraining)
                else:
                    result = "abandoned: the process now predicts something else"
                retraining.stage = reaches
                retrainings.save_retraining(tx, retraining)
                if result:
                    retrainings.finish(tx, retraining_id, result)
                return retrainings.get_retraining(tx, retraining_id)

        return step

    return as_step
