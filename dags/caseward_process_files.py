"""Shows each broken process file as an import error in Airflow.

A file that fails to import loses all of its DAGs. This one has none, so the others keep running.
"""

from caseward import environment
from caseward.errors import UserError
from caseward.process import load_folder

folder = environment.processes_folder()
if not folder.is_dir():
    raise UserError(f"{folder} is not a folder; set CASEWARD_PROCESSES to the one with the process files")
if mistakes := load_folder(folder)[1]:
    raise UserError("\n".join(map(str, mistakes.values())))
