"""An auth manager with rights per DAG, which Airflow's simple one lacks."""

from airflow.api_fastapi.auth.managers.simple.simple_auth_manager import SimpleAuthManager


class PerDag(SimpleAuthManager):
    def is_authorized_dag(self, *, user, details=None, **more):
        hidden = user.role != "admin" and details and str(details.id).startswith("caseward_payroll_")
        return not hidden and super().is_authorized_dag(user=user, details=details, **more)
