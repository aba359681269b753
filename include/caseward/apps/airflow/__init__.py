"""What the DAG files and the pages need from Airflow."""
