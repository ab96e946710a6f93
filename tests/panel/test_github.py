"""Logging in with gh, and the tables of a large repository and of a Project."""

import os
import sys
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect

from tests.panel.conftest import MARKUP, assert_no_markup, logged_in, press
from tests.support.github.site import running_github
from tests.support.github.state import Card
from tests.support.installed import A2d2
from tests.support.loopback import Reply
from tests.support.proxy import Proxy


class User(A2d2):
    """One whose token for the forge is gh's."""

    def __init__(self, folder, site, proxy):
        super().__init__(folder)
        self.site, self.proxy, self.host = site, proxy, urlsplit(site.url).netloc
        self.gh = self.folder / "programs"
        self.gh.mkdir()
        (self.gh / "gh").write_text(f"#!{sys.executable}\n{Path(__file__).with_name('gh.py').read_text()}")
        (self.gh / "gh").chmod(0o755)
        self.env["PATH"] = f"{self.gh}{os.pathsep}{self.env['PATH']}"
        self.configure({"forges": [proxy.settings | {"token_env": None}]})
        self.login = self.gh / f"login-{self.host}"


@pytest.fixture(scope="module")
def shared_user(tmp_path_factory):
    with (
        running_github(tmp_path_factory.mktemp("github")) as site,
        Proxy(site) as proxy,
        User(tmp_path_factory.mktemp("user"), site, proxy) as user,
    ):
        yield user


@pytest.fixture
def user(shared_user):
    shared_user.login.write_text(shared_user.site.token("maintainer"))
    return shared_user


def column(page, name):
    return page.locator(f"#rows td[data-column={name}]")


def add_issues(project, *titles):
    return [project.record.add_issue(project.record.owner, title, "") for title in titles]


def test_a_person_logs_out_and_in_again_with_a_one_time_code(user, visit):
    page = visit(user, "/account")
    page.on("dialog", lambda dialog: dialog.accept())
    account = page.get_by_role("region", name=user.host)
    expect(account).to_contain_text("maintainer")
    press(account, "Log out")
    expect(account).to_contain_text("Not logged in")
    expect(account).not_to_contain_text("gh auth login")

    press(account, "Log in with gh")
    expect(page.locator("#code")).to_have_text("AB12-CD34")
    expect(page.get_by_role("link", name=f"https://{user.host}/login/device")).to_be_visible()
    press(page, "Cancel")
    expect(page.locator("main")).to_contain_text("The login was cancelled")
    assert not psutil.pid_exists(int((user.gh / "pid").read_text()))
    (user.gh / "answer").write_text("deny")
    press(page, "Get a new code")
    expect(page.locator("main")).to_contain_text("access_denied")
    press(page, "Get a new code")
    expect(page.locator("#code")).to_be_visible()
    (user.gh / "answer").write_text(user.site.token("bot"))

    page.get_by_role("link", name="Show the account").click()
    expect(account.locator("b")).to_have_text("bot")
    assert user.site.token("bot") not in page.content() + page.request.get(page.url.replace("/acc", "/api/acc")).text()

    late = page.request.post(page.url.replace("/account", f"/api/account/{user.host}/cancel"))
    assert "complete already" in late.json()["detail"]
    (user.gh / "other-login").write_text(user.site.token("maintainer"))
    press(account, "Log out")
    expect(page.locator("#notice")).to_contain_text("a2d2 now acts as maintainer")


def test_a_large_table_loads_in_batches_outlasts_a_failure_and_is_laid_out_at_will(user, visit):
    project = user.site.repository()
    add_issues(project, "The needle", *(f"Chore {number}" for number in range(2, 231)))
    for number in 7, 200:
        project.label(number, "bug")
    page = visit(user, f"/sources/{project.repository.key}")
    numbers = column(page, "Number")

    expect(numbers).to_have_count(100)
    user.proxy.replace_reply("GET", "/issues", Reply(503))
    press(page, "Load 100 more")
    expect(page.get_by_role("alert")).to_contain_text("could not be read")
    expect(numbers).to_have_count(100)
    add_issues(project, "It pushes each row down by one")
    press(page, "Try again")
    expect(numbers).to_have_count(199)
    press(page, "Load 100 more")
    expect(numbers).to_have_count(230)

    press(page, "Number")
    expect(numbers.nth(1)).to_have_text("#2")
    page.locator("#layout summary").click()
    page.get_by_label("Group by").select_option("Labels")
    expect(page.locator("#rows .group")).to_have_text(["bug · 2", "None · 228"])
    page.get_by_label("Filter Title").fill("chore 20")
    expect(numbers).to_have_count(11)
    page.get_by_label("Created", exact=True).uncheck()
    page.reload()
    expect(page.locator("#tally")).to_contain_text("10 of 100")
    expect(column(page, "Created")).to_have_count(0)
    page.locator("#layout summary").click()
    press(page, "Reset")
    expect(column(page, "Created")).to_have_count(100)

    for words, shown in ("NEEDLE", "The needle"), ("haystack", "Nothing matches"):
        page.get_by_role("searchbox").fill(words)
        page.keyboard.press("Enter")
        expect(page.locator("#browser")).to_contain_text(shown)
    expect(numbers).to_have_count(0)

    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("NEEDLE")
    expect(numbers).to_have_text(["#1"])
    user.proxy.replace_reply("GET", "/issues", Reply(503))
    page.get_by_role("searchbox").fill("chore 229")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("could not be read")
    expect(numbers).to_have_count(0)
    press(page, "Try again")
    expect(numbers).to_have_text(["#229"])
    page.reload()
    expect(numbers).to_have_text(["#229"])
    for words, shown in ("13", "#13"), (project.repository.name, None):
        page.get_by_role("searchbox").fill(words)
        page.keyboard.press("Enter")
        expect(numbers.first if shown else page.locator("#batch h2")).to_have_text(shown or "Nothing matches")

    page.get_by_role("link", name="Sources").click()
    page.get_by_label("Link or filter").fill(f"{user.site.url}/{project.repository}/issues?q=is:open")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(str(project.repository))


def test_a_project_is_added_from_the_list_and_shown_by_its_saved_views(user, visit):
    project = user.site.repository()
    todo, done = add_issues(project, "Round the tax", MARKUP)
    cards = Card(project.record, todo, status="Todo"), Card(project.record, done, status="Done")
    board = user.site.board(*cards, Card(status="Todo"), project.card(todo.number, archived=True), title="Launch")
    user.site.server.state.boards["maintainer", board.number].views = {1: ("Next up", "status:Todo"), 2: (MARKUP, "")}
    page = visit(user, "/sources")

    page.get_by_label("Link or filter").fill("launc")
    expect(page.locator("#available li:visible")).to_have_count(1)
    press(page, "Add Launch")
    expect(column(page, "Status")).to_have_text(["Todo", "Done", "Todo"])
    page.get_by_role("link", name="Next up").click()
    expect(page.locator("#rows .group")).to_have_text(["Todo · 2"])
    expect(column(page, "Labels")).to_have_count(0)
    page.get_by_role("link", name=MARKUP).click()
    expect(page.locator("#rows .group")).to_have_text(["Todo · 2", "Done · 1"])
    assert_no_markup(page)

    page.get_by_role("link", name="Sources").click()
    page.get_by_label("Link or filter").fill(project.issue_url(todo.number))
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Round the tax")
    assert {request.url.path for request in user.proxy.requests if request.method != "GET"} == {"/api/graphql"}


def test_filters_reach_past_the_first_rows_and_each_chip_removes_its_own(user, visit):
    project = user.site.repository()
    add_issues(project, *(f"Chore {number}" for number in range(1, 106)))
    for number, label in (1, "Bug"), (1, MARKUP), (2, "Bug"), (3, "Bug"), (3, MARKUP):
        project.label(number, label)
    for number in 1, 2:
        project.assign(number, "maintainer")
    page = visit(user, f"/sources/{project.repository.key}")
    numbers = column(page, "Number")

    for field, value, shown in ("label", "bug", "321"), ("label", MARKUP, "31"), ("assignee", "@me", "1"):
        page.locator("#filters summary").click()
        page.locator(f"#filters [name={field}]").fill(value)
        press(page, "Apply")
        expect(numbers).to_have_text([f"#{number}" for number in shown])
    assert_no_markup(page)
    page.get_by_role("link", name=f"Remove the filter Label: {MARKUP}").click()
    expect(numbers).to_have_text(["#2", "#1"])
    expect(page.locator(".chip")).to_have_text(["Assignee@me×", "Labelbug×"])


def test_a_project_is_filtered_and_drafts_and_sub_issues_are_shown(user):
    project = user.site.repository()
    parent, child = add_issues(project, "The whole", "A part")
    child.parent = parent.number
    project.assign(child.number, "maintainer")
    project.push("wip", {"a.txt": "a"})
    pull = project.open_pull("wip")
    project.record.issues[pull].pull.draft = True
    board = user.site.board(project.card(parent.number), project.card(child.number), project.card(pull), Card())

    with logged_in(user) as http:
        source = http.post("/api/sources", json={"link": str(board)}).json()["location"].removeprefix("/sources/")

        def cards(key, **wanted):
            rows = http.get(f"/api/rows/{key}", params=wanted).json()["rows"]
            return [(row["card"]["title"], row["card"]["is_draft"]) for row in rows]

        assert cards(source, assignee="@me") == [("A part", False)]
        assert cards(source, assignee="@none") == [("The whole", False), ("A change", True), ("An idea", True)]
        assert cards(project.repository.key, kind="pulls") == [("A change", True)]
        assert ">Draft</span>" in http.get(f"/rows/{source}").text
        assert "#2 A part" in http.get(f"/issues/{project.repository.key}/{parent.number}").text
        http.post(f"/api/sources/{source}/remove")
