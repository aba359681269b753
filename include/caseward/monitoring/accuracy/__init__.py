"""How good the predictions that were really made turned out to be.

`sums` reduces them to a few numbers per cohort, `record` holds those, and `falls` tests them.
"""

EVERYONE = ""
"""The subgroup of all cases."""
