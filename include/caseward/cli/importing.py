"""Loading the heavy libraries in less time."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def light_imports() -> Iterator[None]:
    """Starting up would otherwise cost more than a small backtest or a day's work does."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle BLAS threads spin
    # LightGBM imports scikit-learn if it can, for wrappers that are not used here.
    hidden = sys.modules.setdefault("sklearn", None) is None  # type: ignore[arg-type]
    gc.disable()
    try:
        yield
    finally:
        if hidden:
            del sys.modules["sklearn"]
        gc.freeze()  # modules are never garbage, so the collector need not visit them again
        gc.enable()
