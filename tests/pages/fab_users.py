"""Run in an Airflow with FAB: migrates its database, and adds users with rights to one DAG alone."""

from airflow.providers.fab.auth_manager.cli_commands.utils import get_application_builder
from airflow.utils.db import initdb

RIGHTS = {"viewer": ["can_read"], "operator": ["can_read", "can_edit"]}

initdb()
with get_application_builder() as builder:
    security = builder.sm
    security.sync_roles()
    roles = {"admin": security.find_role("Admin")}
    for name, actions in RIGHTS.items():
        roles[name] = security.add_role(f"tickets {name}")
        for action, resource in [
            ("can_read", "Website"),
            *((a, "DAG:caseward_tickets_daily") for a in actions),
        ]:
            security.add_permission_to_role(roles[name], security.create_permission(action, resource))
    for name, role in roles.items():
        assert security.add_user(name, name, "", f"{name}@example.com", role, "password")
