"""Prints what Airflow finds in its home. A script, since any Python with Airflow must be able to run it."""

import json
import sys

from airflow import plugins_manager, settings
from airflow.dag_processing.dagbag import DagBag
from airflow.sdk import plugins_manager as task_plugins_manager
from airflow.serialization.serialized_objects import DagSerialization

bag = DagBag(settings.DAGS_FOLDER)
for dag in bag.dags.values():
    DagSerialization.to_dict(dag)
loaded = [manager._get_plugins() for manager in (plugins_manager, task_plugins_manager)]
report = {
    "queues": {name: sorted({task.queue for task in dag.tasks}) for name, dag in bag.dags.items()},
    "errors": {file.split("/")[-1]: message for file, message in bag.import_errors.items()},
    "plugins": [[plugin.name for plugin in plugins] for plugins, _ in loaded],
    "plugin_errors": [error for _, errors in loaded for error in errors.values()],
    "modules": sorted(sys.modules),
    "package": sys.modules["caseward"].__file__,
}
print(json.dumps(report))
