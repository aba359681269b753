"""A pandas frame as a log. As a file, it takes the very path that a delivery does."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd


@contextmanager
def as_file(frame: pd.DataFrame) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "frame.parquet")
        mixed = {name: "str" for name, kind in frame.dtypes.items() if pd.api.types.is_object_dtype(kind)}
        frame.astype(mixed).rename(columns=str).to_parquet(path, index=False)
        yield path
