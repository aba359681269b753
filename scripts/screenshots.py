"""Takes the manual's pictures from a running `make demo`. It needs Chromium on the PATH."""

import argparse
import json
import shutil
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from caseward import environment

IMAGES = Path(__file__).parents[1] / "docs/images"
WIDTH = 1280
# The file's name, then the page, its theme and the picture's height.
MANUAL = {
    "process": ("process", "dark", 800),
    "incident": ("incident", "light", 1000),
    "cases": ("cases", "light", 720),
    "models": ("models", "light", 900),
    "overview": ("overview", "light", 720),
}


def log_in(page: Page) -> None:
    passwords = json.loads((environment.home() / "airflow/passwords.json").read_text())
    page.goto("/caseward/")
    page.fill("[name=username]", "admin")
    page.fill("[name=password]", passwords["admin"])
    page.click("[type=submit]")
    page.wait_for_url("**/caseward/")


def find_pages(page: Page) -> dict[str, str]:
    """The service desk's, and the incident whose response awaits approval, or else the first."""
    incidents = page.locator(".notice", has_text="Open incident")
    waiting = incidents.filter(has_text="awaits approval")
    incident = (waiting if waiting.count() else incidents).first.locator("a").get_attribute("href")
    home = "/caseward/service_desk"
    page.goto(f"{home}/cases")
    case = page.locator("td a").first.get_attribute("href")
    tabs = {name: f"{home}/{name}" for name in ("cases", "models", "quality")}
    return {"overview": "/caseward/", "process": home, "incident": incident, "case": case, **tabs}


def take(page: Page, path: str, theme: str, height: int, file: Path) -> None:
    page.set_viewport_size({"width": WIDTH, "height": height})
    page.evaluate("theme => localStorage.setItem('theme', theme)", theme)
    page.goto(f"/plugin/caseward{path}")
    page.frame_locator("iframe").locator("h1").wait_for()
    page.frames[1].wait_for_load_state("load")
    page.screenshot(path=file)
    print(file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8080)
    parser.add_argument("--all", type=Path, metavar="FOLDER", help="Take every page in both themes instead.")
    options = parser.parse_args()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(base_url=f"http://127.0.0.1:{options.port}")
        page.set_default_timeout(120_000)
        log_in(page)
        pages, folder = find_pages(page), options.all or IMAGES
        everything = {f"{name}-{theme}": (name, theme, 1800) for name in pages for theme in ("light", "dark")}
        folder.mkdir(exist_ok=True)
        for stem, (name, theme, height) in (everything if options.all else MANUAL).items():
            take(page, pages[name], theme, height, folder / f"{stem}.png")


if __name__ == "__main__":
    main()
