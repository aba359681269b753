"""All SQL: the tables, their migrations and the embedded cluster."""
