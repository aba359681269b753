"""The day, written once. The DAGs, `run`, `replay` and the backtest drive it."""
