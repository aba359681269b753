"""What a task runs: load from the store, compute, write back.

A step is one transaction under the process's lock, and is safe to repeat. Time enters through
`ingest` and `update_cases`. The latter moves the process's clock, and the other steps work at it.
"""
