"""Whether recent cases differ from those that the live model learned from.

`aspects` turns a case into yes/no answers, `watch` keeps their daily counts, `shifts` tests them,
and `finding` says what moved.
"""
