"""The tables of the daily profile, and of the breaks that were found in it."""

import pyarrow as pa

from caseward.db.frames import TEXT
from caseward.db.tables import Frames, Records
from caseward.feed.breaks import Break
from caseward.feed.profile import SUMS

PROFILES = Frames(
    "profiles",
    {"day": pa.int64(), "activity": TEXT, "attribute": TEXT} | dict.fromkeys(SUMS, pa.float64()),
    "process",
)
BREAKS = Records("breaks", Break, "process")
