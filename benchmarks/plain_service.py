"""The service that a team would write by itself, with FastAPI, pandas and scikit-learn. It gives no reasons.

It reads the case from the same table, encodes the same columns by aggregation, and averages boosted trees.
"""

import argparse
import os

import numpy as np
import pandas as pd
import psycopg2
import uvicorn
from fastapi import FastAPI
from sklearn.ensemble import HistGradientBoostingClassifier

CASE, EVENT = ["product", "service_level"], ["activity", "resource", "workgroup", "seriousness_2"]
TRAINING_CASES = 3000

app = FastAPI()
connection = psycopg2.connect(os.environ["CASEWARD_DATABASE_URL"])
connection.autocommit = True


def read_events(cases: list[str]) -> pd.DataFrame:
    with connection.cursor() as cursor:
        sql = "SELECT case_id, activity, time, attributes FROM caseward.events WHERE case_id = ANY(%s)"
        cursor.execute(sql, [cases])
        return pd.DataFrame([{"case": c, "activity": a, "time": t, **rest} for c, a, t, rest in cursor])


def encode(events: pd.DataFrame) -> pd.DataFrame:
    """A row per event."""
    events = events.assign(time=pd.to_datetime(events["time"], utc=True)).sort_values(["case", "time"])
    by_case, time = events.groupby("case"), events["time"]
    clock = {
        "age": (time - by_case["time"].transform("first")).dt.total_seconds(),
        "gap": by_case["time"].diff().dt.total_seconds(),
        "events": by_case.cumcount(),
        "weekday": time.dt.day_of_week,
        "hour": time.dt.hour,
    }
    first = pd.get_dummies(by_case[CASE].transform("first"), dtype=float)
    counts = pd.get_dummies(events[EVENT], dtype=float).groupby(events["case"]).cumsum()
    return pd.concat([pd.DataFrame(clock), first, counts], axis=1)


@app.post("/v1/processes/{name}/predict")
def predict(name: str, body: dict) -> dict:
    sent = pd.DataFrame(body["events"])
    events = pd.concat([read_events(sent["case"].unique().tolist()), sent], ignore_index=True)
    rows = encode(events)
    rows = rows[~events["case"][rows.index].duplicated(keep="last")]
    matrix = rows.reindex(columns=columns, fill_value=0).to_numpy()
    risks = np.mean([model.predict_proba(matrix)[:, 1] for model in models], axis=0)
    cases = events["case"][rows.index]
    return {"predictions": [{"case": c, "prediction": p} for c, p in zip(cases, risks.tolist(), strict=True)]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--members", type=int, default=1)
    parser.add_argument("--port", type=int, default=8000)
    options = parser.parse_args()
    history = read_events([f"T{number}" for number in range(TRAINING_CASES)])
    features, times = encode(history), history.groupby("case")["time"]
    late = (times.transform("max") - times.transform("min") > pd.Timedelta(days=45))[features.index]
    columns = features.columns
    # As many trees as Caseward grows on this window.
    models = [
        HistGradientBoostingClassifier(max_iter=83, early_stopping=False, max_features=0.3, random_state=seed)
        for seed in range(options.members)
    ]
    for model in models:
        model.fit(features.to_numpy(), late)
    uvicorn.run(app, port=options.port, access_log=False, log_level="warning")
