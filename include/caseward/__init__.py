"""Caseward keeps process predictions right in production."""
