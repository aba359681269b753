"""Airflow's API server as the pages' host: its login, its roles and its connections."""

from typing import Any

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.models.resource_details import DagDetails
from airflow.api_fastapi.core_api.security import bearer_scheme, get_user
from airflow.configuration import conf
from airflow.models.dag import DagModel
from fastapi import HTTPException, Request

from caseward.alerts.sending import send_alerts
from caseward.apps.airflow import tasks as orchestration
from caseward.apps.pages.host import User
from caseward.db.connection import Store
from caseward.process import Process


class AirflowHost:
    def __init__(self) -> None:
        self.secret = conf.get_mandatory_value("api", "secret_key")

    async def user(self, request: Request) -> User | None:
        try:
            return await get_user(request, bearer_credentials=await bearer_scheme(request))
        except HTTPException:
            return None

    def may_read(self, user: User, process_name: str) -> bool:
        return _is_authorized("GET", user, process_name)

    def may_change(self, user: User, process_name: str) -> bool:
        return _is_authorized("PUT", user, process_name)

    def open_store(self) -> Store:
        return orchestration.open_store()

    def send_alerts(self, process: Process) -> None:
        with self.open_store() as store:
            send_alerts(store, process, *orchestration.slack_settings())


def _is_authorized(method: Any, user: Any, process_name: str) -> bool:
    """The rights to a process are those to its daily DAG, the one that every process has."""
    dag_id = f"caseward_{process_name}_daily"
    details = DagDetails(id=dag_id, team_name=DagModel.get_team_name(dag_id))
    return get_auth_manager().is_authorized_dag(method=method, details=details, user=user)
