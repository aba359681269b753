"""Whether recent cases differ from those that the live model learned from.

`features` turns a case into counters, `monitor` keeps their daily counts, `shifts` tests them,
and `finding` says what moved.
"""
