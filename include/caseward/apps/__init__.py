"""What people and Airflow call: the commands, the pages, the demo and the tasks."""
