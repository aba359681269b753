"""What each delivery is expected to hold."""

from caseward.process.settings import Settings


class Expectation(Settings):
    pass
