"""Caseward's pages, under /caseward/ and in Airflow's navigation."""

from airflow.sdk.plugins_manager import AirflowPlugin

from caseward.apps.pages import PREFIX, FinalSlash, PagesOnDemand, icon


class CasewardPages(AirflowPlugin):
    name = "caseward"
    fastapi_apps = [{"name": "Caseward", "url_prefix": PREFIX, "app": PagesOnDemand()}]  # noqa: RUF012
    fastapi_root_middlewares = [{"name": "Caseward's final slash", "middleware": FinalSlash}]  # noqa: RUF012
    external_views = [  # noqa: RUF012
        {
            "name": "Caseward",
            # Relative, since Airflow may be served under a path.
            "href": f".{PREFIX}/",
            "url_route": "caseward",
            "destination": "nav",
            "nav_top_level": True,
            "icon": icon("#5b8def"),
            "icon_dark_mode": icon("#c5d4f7"),
        }
    ]
