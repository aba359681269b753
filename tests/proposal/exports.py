"""An example export of a service desk, with the usual traps."""

import numpy as np
import pandas as pd


def ticket_export(last_activity="Closed"):
    random, rows = np.random.default_rng(0), []
    for number in range(200):
        opened = pd.Timestamp("2024-01-01") + pd.Timedelta(hours=17 * number)
        priority = random.choice(["low", "high"])
        days = random.uniform(1, 9 if priority == "low" else 4)
        activities = ["New", "Assigned", *["Waiting"] * random.integers(2), "Resolved", last_activity]
        for share, activity in zip(np.linspace(0, 1, len(activities)), activities, strict=True):
            rows.append(
                {
                    "row": len(rows),
                    "opened": opened,
                    "team": f"Team {random.integers(6)}",
                    "ref": f"T{number:04}",
                    "priority": priority,
                    "what": activity,
                    "when": (opened + pd.Timedelta(days=days * share)).round("min"),
                    "cost": random.choice(["?", "10", "25"]),
                    "email": f"user{number}@example.org",
                    "closed_by": f"Agent {number % 4}",
                    "band": int(days),
                    "system": "desk",
                }
            )
    return pd.DataFrame(rows)
