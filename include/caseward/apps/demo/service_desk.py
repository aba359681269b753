"""A simulated service desk. At one time its network team becomes much slower."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd

# Per category: its share of the tickets, its team, and the usual hours of one step.
CATEGORIES = {
    "access": (0.3, "accounts", 4),
    "software": (0.3, "applications", 14),
    "network": (0.25, "network", 7),
    "hardware": (0.15, "field service", 26),
}
PACE = {"high": 0.5, "medium": 1.0, "low": 1.7}
TICKETS_A_WEEKDAY = 30
SLOWDOWN = 4


def simulate(start: datetime, end: datetime, change: datetime, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    rows: list[dict[str, object]] = []
    days = pd.date_range(start, end, freq="D")
    counts = rng.poisson(np.where(days.day_of_week < 5, TICKETS_A_WEEKDAY, TICKETS_A_WEEKDAY / 5))
    for number, day in enumerate(days.repeat(counts), start=1):
        opened = day + timedelta(hours=rng.uniform(7, 19))
        rows += _ticket(rng, f"SD{number:05}", opened, slowed=opened >= change)
    log = pd.DataFrame(rows).sort_values("updated_at", kind="stable")
    return log[log["updated_at"] <= end]


def _ticket(
    rng: np.random.Generator, ticket: str, time: pd.Timestamp, slowed: bool
) -> list[dict[str, object]]:
    category = rng.choice(list(CATEGORIES), p=[share for share, _, _ in CATEGORIES.values()])
    _, team, hours = CATEGORIES[category]
    priority = rng.choice(list(PACE), p=[0.15, 0.55, 0.3])
    struggling = slowed and team == "network"
    step = hours * PACE[priority] * (SLOWDOWN if struggling else 1)

    waits = [("New", 0.0), ("Assigned", step / 4), ("In Progress", step)]
    if rng.random() < 0.2:
        waits += [("Awaiting User", step / 4), ("In Progress", 24)]
    if rng.random() < (0.5 if struggling else 0.05):
        waits += [("Escalated", step / 2)]
    waits += [("Resolved", step), ("Closed", 24)]

    facts = {"category": category, "channel": rng.choice(["portal", "phone", "email"]), "priority": priority}
    rows = []
    for state, wait in waits:
        time = (time + timedelta(hours=wait * rng.lognormal(0, 0.6))).floor("s")
        owner = "front desk" if state == "New" else team
        rows.append({"ticket": ticket, "state": state, "updated_at": time, "team": owner, **facts})
    return rows
