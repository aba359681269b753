"""From what a system exports to a row per event, as `columns.shape` declares it.

`rows` works before validation, on each row by itself, so it does not matter where a delivery is cut.
`assembly` works after validation, on all the rows that are known of a case.
"""
