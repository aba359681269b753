"""The connection, the tables as records and frames, the migrations and the embedded cluster."""
