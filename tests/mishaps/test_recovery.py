"""Whatever mishaps come and go, the live model ends about as accurate as if none had."""

import numpy as np
import pandas as pd
import pytest

from tests.builders import day
from tests.tickets import Feed, simulate

LAST_DAY, JUDGED_FROM = 120, 96


def stop(log, during):
    log.loc[during, "sent"] = log["at"][during].max()


def lose(log, during):
    log.loc[during, "sent"] = np.inf


def delay(log, during):
    log.loc[during & log["case"].str.endswith(("0", "3", "6")), "sent"] += 6


def rename(log, during):
    log.loc[during & (log["activity"] == "Closed"), "activity"] = "Done"


def empty(log, during):
    log.loc[during, "kind"] = None


def rescale(log, during):
    log.loc[during, "amount"] *= 100


def mistype_a_year(log, during):
    log.loc[log.index[during][:2], "time"] = [pd.Timestamp(0, tz="UTC"), day(1900)]


def retrain_on_two_cases(feed):
    feed.caseward("retrain", "--strategy", "non_cumulative", "--window", 2)


def leak(feed):
    feed.configure(features={"case": ["kind", "amount", "code"]})


def edit_idle(feed):
    feed.configure(complete={"activities": ["Closed"], "idle": "120d"})


def run_in_the_future(feed):
    feed.caseward("run", "--as-of", "2202-01-01", status=2)


OF_THE_FEED = [stop, lose, delay, rename, empty, rescale, mistype_a_year]
OF_PEOPLE = [retrain_on_two_cases, leak, edit_idle, run_in_the_future]


def brier_after(caseward, desk, seed, mishaps):
    rng, log = np.random.default_rng(seed), simulate(LAST_DAY, seed=seed)
    # The code shows the outcome in the export, until the leak is noticed.
    log["code"] = log["late"].where(log["start"] < 70)
    for mishap in rng.choice(OF_THE_FEED, 2, replace=False) if mishaps else ():
        first = rng.integers(32, 56)
        mishap(log, log["at"].between(first, first + rng.integers(5, 25)))
    slips = dict(zip(rng.choice(range(36, 72, 6), 2), rng.choice(OF_PEOPLE, 2), strict=True))
    feed = Feed(caseward, desk, log)
    for on in range(30, LAST_DAY + 1, 6):
        feed.run(on)
        if mishaps and on in slips:
            slips[on](feed)
        if on == 78:
            feed.configure()
    return feed.brier(since=JUDGED_FROM)


@pytest.mark.parametrize("seed", [0, 1])
def test_the_model_recovers_from_mishaps_that_are_mended(caseward, desk, seed):
    undisturbed = brier_after(caseward, desk, seed, mishaps=False)
    desk.query("DROP SCHEMA caseward CASCADE")
    for file in (desk.folder / "inbox").iterdir():
        file.unlink()
    assert brier_after(caseward, desk, seed, mishaps=True) < 1.15 * undisturbed
