"""Writes tickets.csv, the simulated log that the guide uses. Network tickets slow down from 11 March."""

import pandas as pd

from caseward.apps.demo.service_desk import simulate

if __name__ == "__main__":
    start, change, end = pd.to_datetime(["2024-01-01", "2024-03-11", "2024-04-22"], utc=True)
    simulate(start, end, change=change).to_csv("tickets.csv", index=False)
