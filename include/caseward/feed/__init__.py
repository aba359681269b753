"""How far the events that have arrived can be believed."""
