"""The learning algorithms, and the only types that a stored model can hold."""

from caseward.learning.learners import boosting, naive_bayes, random_forest
from caseward.learning.learners.constant import Constant
from caseward.learning.learners.protocol import Learned, Learner
from caseward.learning.learners.trees import Trees

LEARNERS: dict[str, Learner] = {
    "boosting": boosting.learn,
    "random_forest": random_forest.learn,
    "naive_bayes": naive_bayes.learn,
}

STORED: dict[str, type[Learned]] = {
    kind.__name__: kind for kind in (Constant, Trees, random_forest.Forests, naive_bayes.NaiveBayes)
}
