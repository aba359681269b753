"""The scoring service, which `caseward serve` runs."""
