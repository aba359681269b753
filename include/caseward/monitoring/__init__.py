"""Noticing that a model has gone stale."""
