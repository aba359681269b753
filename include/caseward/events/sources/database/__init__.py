"""The user's own database, which is only ever read."""
