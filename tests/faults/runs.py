"""`caseward run` in a process of its own, with a fault before one of its commits.

The processes are forked from a server that has done the imports. The test process itself will not do:
a fork of it would wait for ever for the threads of its libraries.
"""

import multiprocessing
import os
import signal
import sys
import traceback
from contextlib import contextmanager

import caseward.apps.cli.app
import caseward.engine.day
import caseward.events.sources.files
from caseward.db.connection import Store

STEPS = ["ingest", "update_cases", "score_open_cases", "check_triggers", "identify_scenarios", "decide"]
STEPS += ["select", "train", "evaluate", "deploy"]


def start(*arguments):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    process = context.Process(target=_run, args=arguments)
    process.start()
    return process


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def restart(cluster):
    cluster.stop()
    cluster.start()


def _running_step():
    """A stage of a retraining is the `work` that its wrapper calls, once its fitting is done."""
    for frame, _ in traceback.walk_stack(None):
        name, values = frame.f_code.co_name, frame.f_locals
        if name == "step" and (values["fitting"] is None or values["fitted_for"]):
            name = values["work"].__name__
        if name in STEPS:
            return name
    return None


def _run(url, arguments, errors, faults):
    os.environ["CASEWARD_DATABASE_URL"] = url
    os.environ.pop("CASEWARD_SLACK_WEBHOOK_URL", None)
    sys.argv, sys.stderr = ["caseward", "run", *arguments], errors.open("w", buffering=1)
    changing = Store.changing

    @contextmanager
    def interrupted(store, *names):
        with changing(store, *names) as tx:
            yield tx
            if fault := faults.pop(_running_step(), None):
                fault()

    Store.changing = interrupted
    caseward.apps.cli.main()
