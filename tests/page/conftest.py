"""Builds reports with the command, and opens them in headless Chromium."""

import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Page, expect, sync_playwright

COMMAND = Path(__file__).resolve().parents[2] / "target/debug/tangentia"
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="session")
def browser() -> Iterator[Browser]:
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "these tests need chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def report(browser: Browser, tmp_path: Path) -> Iterator[Callable[..., Page]]:
    """Opens the report on some data. The test fails if the page logs, throws, alerts or loads anything."""
    page, model, file = browser.new_page(), tmp_path / "m.model", tmp_path / "report.html"
    faults: list[str] = []
    page.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    requests: list[str] = []
    page.on("request", lambda request: requests.append(request.url))

    def open_report(data: Path, *options: str) -> Page:
        subprocess.run([COMMAND, "fit", data, "-o", model, "--quiet", *options], check=True)
        subprocess.run([COMMAND, "report", model, data, "-o", file, "--quiet"], check=True)
        page.goto(file.as_uri())
        expect(page.locator("#in-view")).to_contain_text("rows are in view")
        return page

    yield open_report
    page.close()
    assert faults == []
    assert [url for url in requests if not url.startswith("data:")] == [file.as_uri()]
