"""A first load beside a bare COPY of the same file, and the rest of the first run.

It loads a wide CSV export and a XES log from the folder that CASEWARD_LOGS names.
"""

import os
import sys
import zipfile
from itertools import islice
from pathlib import Path

from workplace import Cost, Workplace, print_heading, print_row, scratch_cluster

INGEST = """
import sys
from datetime import datetime
from pathlib import Path
from caseward.process import load_process
from caseward.events.sources import ingest
from caseward.db.connection import Store
with Store() as store:
    [batch] = ingest(store, load_process(Path(sys.argv[1])), datetime.fromisoformat(sys.argv[2]))
assert batch.stored, batch
"""
# The file's columns as they are, under the two indexes of `events`. The file has no key, so one is drawn.
COPY = """
import csv, os, sys, psycopg2
with psycopg2.connect(os.environ["CASEWARD_DATABASE_URL"]) as connection, open(sys.argv[1]) as file:
    names = [f'"{name}"' for name in next(csv.reader([file.readline()]))]
    types = ['timestamptz' if name == '"time"' else 'text COLLATE "C"' for name in names]
    columns = ', '.join(map(' '.join, zip(names, types)))
    cursor = connection.cursor()
    cursor.execute(f'''CREATE TABLE bare (
        {columns}, process integer DEFAULT 1, key uuid DEFAULT gen_random_uuid(), PRIMARY KEY (key, process));
        CREATE INDEX ON bare ({names[0]}, process)''')
    connection.commit()
    cursor.copy_expert(f"COPY bare ({', '.join(names)}) FROM STDIN (FORMAT csv)", file, 1 << 20)
"""
FINES = {
    "source": {"files": "inbox/*"},
    "columns": {"case": "case:concept:name", "activity": "concept:name", "time": "time:timestamp"},
    "complete": {"idle": "365d"},
    "predict": {"duration": {"over": "180d"}},
    "features": {"event": ["article", "vehicleClass", "amount", "points", "expense"]},
}


def start_up_cost(place: Workplace, log: Path, as_of: str) -> Cost:
    """Of ingesting the log's first ten rows, which is nearly all imports."""
    with log.open() as file:
        (place.inbox / log.name).write_text("".join(islice(file, 11)))
    return place.cost(sys.executable, "-c", INGEST, place.file, as_of)


def load(place: Workplace, log: Path, as_of: str, start: Cost | None = None) -> None:
    """Prints a table. The process is left with a live model."""
    costs: dict[str, Cost] = {}
    if log.suffix == ".csv":
        costs["Bare COPY"] = place.cost(sys.executable, "-c", COPY, log)
        place.execute("DROP TABLE bare", "CHECKPOINT")
    place.deliver(log)
    costs["Ingestion"] = whole = place.cost(sys.executable, "-c", INGEST, place.file, as_of)
    if start:
        costs["Ingestion, imports aside"] = Cost(
            whole.wall - start.wall, whole.cpu - start.cpu, whole.megabytes
        )
    costs["Cases, first model, scoring"] = place.caseward("run", "--as-of", as_of)

    events = place.value("SELECT count(*) FROM events")
    print_heading(f"{log.name}, {events:,} events", Cost.HEADINGS, "Wall ÷ COPY", "CPU ÷ COPY")
    bare = costs.get("Bare COPY")
    for name, cost in costs.items():
        print_row(name, cost, f"{cost.wall / bare.wall:.1f} | {cost.cpu / bare.cpu:.1f}" if bare else "- | -")
    print()
    for table in ("events", "cases", "predictions"):
        size = place.value(f"SELECT pg_total_relation_size('{table}') / nullif(count(*), 0) FROM {table}")
        print(f"{table}: {size} bytes a row, with indexes")


if __name__ == "__main__":
    real = Path(os.environ["CASEWARD_LOGS"]) / "real"
    with scratch_cluster() as cluster, zipfile.ZipFile(real / "incident_event_log.zip") as archive:
        incidents = Path(archive.extract("incident_event_log.csv", cluster.home))
        start = start_up_cost(Workplace(cluster, "few", "incidents"), incidents, "2016-06-01")
        load(Workplace(cluster, "incidents", "incidents"), incidents, "2016-06-01", start)
        fines = real / "Road_Traffic_Fine_Management_Process.xes.gz"
        load(Workplace(cluster, "fines", "fines", **FINES), fines, "2013-07-01")
