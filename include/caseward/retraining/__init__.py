"""A retraining: decide, select, train, evaluate, deploy. Each stage stores its result for the next."""
