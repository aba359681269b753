"""A fact as a sentence. It is in the past tense, and so stays true whatever follows."""

from caseward.timeline.facts import CASEWARD, Fact, Kind

SENTENCES = {
    Kind.DECIDED: "the triggers were weighed",
    Kind.RETRAINING_ASKED: "a retraining was asked for",
    Kind.TRAINED: "version {version} was trained",
    Kind.RETRAINING_FRUITLESS: "a retraining ended without a new live version",
    Kind.WENT_LIVE: "version {version} was put live",
    Kind.ROLLED_BACK: "version {previous} was rolled back to version {version}",
    Kind.PINNED: "version {version} was pinned",
    Kind.UNPINNED: "version {version} was unpinned",
    Kind.APPROVAL_ASKED: "the response to {scenario} was put up for approval",
    Kind.APPROVED: "the response to {scenario} was approved",
    Kind.REFUSED: "the response to {scenario} was rejected",
    Kind.EXPIRED: "the response to {scenario} was not approved in time",
    Kind.UNDONE: "the response to {scenario} was undone",
    Kind.CONFIRMED: "the scenario {scenario} was confirmed",
    Kind.REJECTED: "the scenario {scenario} was rejected",
    Kind.WITHDRAWN: "the verdict on {scenario} was withdrawn",
    Kind.ACKNOWLEDGED: "incident {incident_id} was acknowledged",
    Kind.RELEASED: "the good rows of batch {batch_id} were released",
    Kind.DISMISSED: "batch {batch_id} was dismissed",
    Kind.ACCEPTED: "break {break_id} was accepted as real",
}
WITH_A_PREVIOUS_VERSION = {
    Kind.WENT_LIVE: "version {version} was put in the place of version {previous}",
    Kind.PINNED: "the pin was moved from version {previous} to version {version}",
}


def words(fact: Fact) -> str:
    sentences = SENTENCES | WITH_A_PREVIOUS_VERSION if fact.previous else SENTENCES
    by = "" if fact.actor == CASEWARD else f" by {fact.actor}"
    return sentences[fact.kind].format(**vars(fact)) + by
