"""`python -m caseward`, for where the package is on the path but not installed."""

from caseward.apps.cli import main

main()
