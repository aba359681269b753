"""From a drift to its scenario, and from the scenario to a response."""
