"""The learning algorithms, and the only types that a stored model can hold."""

from caseward.models.learners import boosting, estimator, naive_bayes, random_forest
from caseward.models.learners.protocol import Constant, Learned, Learner
from caseward.models.learners.trees import Trees

LEARNERS: dict[str, Learner] = {
    "boosting": boosting.learn,
    "random_forest": random_forest.learn,
    "naive_bayes": naive_bayes.learn,
}

STORED: dict[str, type[Learned]] = {
    kind.__name__: kind
    for kind in (
        Constant,
        Trees,
        boosting.Corrections,
        random_forest.Forests,
        naive_bayes.NaiveBayes,
        estimator.Estimator,
    )
}
