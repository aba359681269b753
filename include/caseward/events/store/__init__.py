"""The SQL of deliveries."""
