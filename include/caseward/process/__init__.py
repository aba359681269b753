"""The process file as typed settings. Airflow imports this on every parse, so it stays light."""

from caseward.process.loading import find_process, load_folder, load_process
from caseward.process.process import Process

__all__ = ["Process", "find_process", "load_folder", "load_process"]
