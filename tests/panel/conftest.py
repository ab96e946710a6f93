"""A real browser on the panel of a real service."""

import os
import shutil
from contextlib import contextmanager

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from a2d2.adapters.service.record import running
from a2d2.interfaces.panel.rendering import task_url

PATIENCE_MS = 60_000
QUIET = ["--disable-gpu", "--disable-quic"]

MARKUP = '</textarea><script>alert(1)</script><img src=x onerror=alert(2)><b id="planted" hx-post="/x">'

expect.set_options(timeout=PATIENCE_MS)


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def overview_row(page, group, task):
    """By its ID, because the shared service also lists earlier tests' tasks, and they may have the same title."""
    return page.locator(f'#{group} [id="{task.ref.workflow_id}"]')


def assert_no_markup(page):
    planted = "main :is(script, img:not(.image > img), #planted, [href^=javascript]), head > :is(img, b)"
    assert not page.locator(planted).count()


def login_url(service):
    info = running(service.home)
    return info.panel if info else service.json("up")["panel"]


# Playwright keeps an event loop running in this thread, which would break the asynchronous tests of other modules.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        give_up = pytest.fail if os.environ.get("A2D2_REQUIRE_BROWSER") else pytest.skip
        give_up("There is no chromium on PATH. On Debian: sudo apt install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser):
    """visit(service, path or task) gives a logged-in page. A script error or a breach of policy fails the test."""
    context = browser.new_context(viewport={"width": 1360, "height": 860})
    context.set_default_timeout(PATIENCE_MS)
    faults = []
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))

    def visit(service, where="/"):
        path = where if isinstance(where, str) else task_url(where.status)
        page = context.new_page()
        page.goto(login_url(service).replace("/?", f"{path}?"))
        return page

    yield visit
    context.close()
    assert not faults


@contextmanager
def logged_in(service):
    link = login_url(service)
    with httpx.Client(base_url=link.partition("/?")[0], timeout=60, trust_env=False) as client:
        client.get(link)
        yield client


@pytest.fixture
def http(service):
    """A program that has logged in to the shared service's panel."""
    with logged_in(service) as client:
        yield client
