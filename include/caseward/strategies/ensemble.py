"""The latest window, while earlier models stay and vote."""

from caseward.strategies.non_cumulative import NonCumulative


class Ensemble(NonCumulative):
    keeps_earlier_models = True
