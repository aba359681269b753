"""Learners, models and their scores."""
