"""Alerts that neither the store nor Slack could take. They wait on the worker's disk for its next task."""

import json
import uuid
from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime
from pathlib import Path

from caseward.alerts.alert import Alert, Section


def keep(folder: Path, process_name: str, alert: Alert) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f"{process_name}.{uuid.uuid4()}.draft"
    draft.touch(mode=0o600)
    draft.write_text(json.dumps(asdict(alert), default=datetime.isoformat))
    draft.rename(draft.with_suffix(".alert"))


def take(folder: Path) -> Iterator[tuple[str, Alert]]:
    """Each with its process's name. A file is removed only once the caller has dealt with its alert."""
    for file in folder.glob("*.alert"):
        try:
            fields = json.loads(file.read_text())
        except OSError:  # Another task has taken it, or it is another user's.
            continue
        fields["as_of"] = datetime.fromisoformat(fields["as_of"])
        fields["sections"] = [Section(**section) for section in fields["sections"]]
        yield file.name.partition(".")[0], Alert(**fields)
        file.unlink(missing_ok=True)
