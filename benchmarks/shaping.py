"""The memory and time that a million simulated rows of each kind of export take to check and to store."""

import subprocess
import sys

from workplace import Cost, Workplace, print_heading, print_row, scratch_cluster

ROWS = 1_000_000
# In a process of its own, because a child's peak memory starts at its parent's.
WRITE = """
import json, sys
import numpy as np, pandas as pd
kind, path, count = sys.argv[1], sys.argv[2], int(sys.argv[3])
rng, n = np.random.default_rng(0), np.arange(count)
case, step = (n, 0 * n) if kind == "list" else (n // 8, n % 8)
time = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(case * 60 + step * 7_200, "s"))
states = np.array(["New", "Assigned", "Working", "Waiting", "Working", "Checked", "Resolved", "Closed"])
rows = pd.DataFrame({"case": np.char.add("INC", case.astype(str)), "row": n})
for name, values in {"user": 500, "site": 30, "channel": 5, "category": 60}.items():
    rows[name] = np.char.add(name, rng.integers(values, size=count).astype(str))
if kind == "list":
    rows = rows.assign(opened=time, resolved=time + pd.Timedelta("2D"), Closed=time + pd.Timedelta("3D"))
elif kind == "sorted":
    rows = rows.assign(activity=states[step], time=time.dt.floor("D"), step=step).sort_values("activity")
else:
    field = np.where(step % 3 == 2, "team", "activity")
    rows = rows.assign(time=time, field=field, old=states[step - 1], new=states[step])
if kind == "nested":
    with open(path, "w") as file:
        for row in rows.astype({"time": str}).itertuples(index=False):
            item = {"field": row.field, "old": row.old, "new": row.new}
            line = {"case": row.case, "time": row.time, "user": row.user, "items": [item]}
            print(json.dumps(line), file=file)
else:
    rows.to_csv(path, index=False)
"""
CHANGE = ("field", "old", "new")
SHAPES = {
    "list": {"times": ["opened", "resolved", "Closed"]},
    "audit": {"audit": {key: key for key in CHANGE} | {"attributes": ["team"]}},
    "nested": {
        "explode": ["items"],
        "audit": {key: f"items.{key}" for key in CHANGE} | {"attributes": ["team"]},
    },
    "sorted": {"order": "step"},
}

if __name__ == "__main__":
    print_heading(f"{ROWS:,} rows", Cost.HEADINGS, "Events")
    for kind in sys.argv[1:] or SHAPES:
        with scratch_cluster() as cluster:
            columns = {"case": "case", "activity": "activity", "time": "time", "shape": SHAPES[kind]}
            place = Workplace(cluster, kind, columns=columns, features={})
            subprocess.run(
                [sys.executable, "-c", WRITE, kind, log := cluster.home / "export", str(ROWS)], check=True
            )
            costs = {command: place.caseward(command, log) for command in ("check", "deliver")}
            for command, cost in costs.items():
                print_row(f"{kind}, {command}", cost, f"{place.value('SELECT count(*) FROM events'):,}")
