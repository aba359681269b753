"""The demo, and the local Airflow that it runs on."""
