"""Cases as of a time: their events, their prefixes and their cohorts."""
