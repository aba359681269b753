"""A simulated shop, after the example of Leest et al. Each case is an offer to renew a subscription.

The shop's own campaign brings younger customers, who behave like the others. A competitor's campaign
halves the young customers' page visits, and those who still visit most are now the ones who leave.
"""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd

Period = tuple[datetime, datetime]
YOUNG = 25


def simulate(
    period: Period,
    own_campaigns: list[Period],
    competitor_campaigns: list[Period],
    offers_a_day: int = 40,
    seed: int = 0,
) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    days = (period[1] - period[0]) / timedelta(days=1)
    count = int(days * offers_a_day)
    sent = pd.Timestamp(period[0]) + pd.to_timedelta(np.sort(rng.uniform(0, days, count)), "D")

    def during(campaigns: list[Period]) -> np.ndarray:
        return sum(((sent >= start) & (sent < end) for start, end in campaigns), np.zeros(count)) > 0

    age = 18 + rng.gamma(1.6, np.where(during(own_campaigns), 5, 10)).astype(int)
    usual_visits = rng.gamma(8, 1.5, count)
    courted = during(competitor_campaigns) & (age <= YOUNG)
    plan = rng.choice(["monthly", "yearly"], count, p=[0.6, 0.4])
    engagement = np.where(courted, -0.3, 0.55) * (usual_visits - 12)
    odds = np.exp(-1.8 - engagement + 1.2 * (plan == "monthly") + courted)
    leaves = rng.random(count) < odds / (1 + odds)

    offers = pd.DataFrame(
        {
            "offer": [f"R{number:05}" for number in range(1, count + 1)],
            "age": age,
            "page_visits": np.round(usual_visits * np.where(courted, 0.5, 1)).astype(int),
            "plan": plan,
            "channel": rng.choice(["search", "referral", "social"], count, p=[0.5, 0.2, 0.3]),
        }
    )
    opened = sent + pd.to_timedelta(rng.uniform(0.1, 1.5, count), "D")
    ended = opened + pd.to_timedelta(rng.uniform(0.5, 2.5, count), "D")
    steps = {"Offer sent": sent, "Offer opened": opened}
    log = pd.concat(
        [offers.assign(step=step, time=times.floor("s")) for step, times in steps.items()]
        + [offers.assign(step=np.where(leaves, "Cancelled", "Renewed"), time=ended.floor("s"))]
    )
    return log[log["time"] <= period[1]].sort_values("time", kind="stable", ignore_index=True)
