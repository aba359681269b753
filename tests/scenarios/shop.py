"""An example shop's customers, and scenarios about them."""

import numpy as np
import pandas as pd


def customers(seed, rows=3000):
    rng = np.random.default_rng(seed)
    visits = rng.poisson(rng.gamma(4, 2, rows)).astype(float)
    return pd.DataFrame(
        {
            "Age": rng.integers(18, 70, rows),
            "visits": visits,
            "spend": np.where(rng.random(rows) < 0.1, np.nan, (visits + 1) * rng.lognormal(0, 0.4, rows)),
            "channel": rng.choice(["web", "referral"], rows, p=[0.8, 0.2]),
            "constant": 1,
        }
    )


def scenario(name, *estimates, **estimate):
    return {"name": name, "description": "An example.", "estimates": list(estimates) or [estimate]}


def times(factor):
    return {"location": factor, "spread": 0.1, "relative": True}


TRAINING, WINDOW = customers(0), customers(1)
BUSY = WINDOW.assign(visits=WINDOW.visits * 1.5, spend=WINDOW.spend * 1.45)
YOUNG = {"age": {"max": 25}}
SCENARIOS = [
    scenario("rival", feature="visits", where=YOUNG, mean=times(0.5)),
    scenario("busy", feature="VISITS", mean=times(1.5)),
    scenario("referrals", feature="channel", share={"value": "Referral", "low": 0.5, "high": 0.7}),
]
