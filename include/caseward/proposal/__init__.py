"""A first process file, proposed from a log."""
