"""From a log as the user has it to the one event frame."""
