"""Loading the heavy libraries in less time."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def start_lightly() -> None:
    """Starting and stopping would otherwise cost more than a small backtest or a day's work does."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle BLAS threads spin
    # Modules are never garbage, yet the collector searches them often as they load, and again at exit.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)


@contextmanager
def light_imports() -> Iterator[None]:
    """Around the imports of a command that loads models."""
    # LightGBM imports scikit-learn if it can, for wrappers that are not used here.
    hidden = sys.modules.setdefault("sklearn", None) is None  # type: ignore[arg-type]
    try:
        yield
    finally:
        if hidden:
            del sys.modules["sklearn"]
