"""The entry point by which Airflow finds the plugin of an installed Caseward."""

import sys

from airflow.sdk.plugins_manager import is_valid_plugin

from caseward.shipped import run_file, shipped_files

# Airflow imports its plugins folder first, each file under its bare name. It would report a second
# copy as an error, whereas it passes over None.
_not_loaded = [path for path in shipped_files("plugins") if path.stem not in sys.modules]
plugin = next(
    (each for path in _not_loaded for each in run_file(path).values() if is_valid_plugin(each)), None
)
