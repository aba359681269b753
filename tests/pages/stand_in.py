"""The pages without Airflow. A cookie names the user, and the name says what they may do."""

from dataclasses import dataclass

from fastapi import FastAPI

from caseward.alerts.sending import send_alerts
from caseward.apps.pages import PREFIX
from caseward.apps.pages.app import create_app
from caseward.db.connection import Store


@dataclass
class User:
    name: str

    def get_id(self):
        return self.name

    get_name = get_id


@dataclass
class StandInHost:
    url: str
    webhook_url: str | None = None
    secret: str = "a secret"

    async def user(self, request):
        return User(request.cookies["user"]) if "user" in request.cookies else None

    def may_read(self, user, process_name):
        return user.name != "outsider"

    def may_change(self, user, process_name):
        return user.name.startswith("operator")

    def open_store(self):
        return Store(self.url)

    def send_alerts(self, process):
        with self.open_store() as store:
            send_alerts(store, process, self.webhook_url)


def server_with(host):
    server = FastAPI()
    server.mount(PREFIX, create_app(host))
    return server
