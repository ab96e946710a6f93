"""From a repository on Gitea to its tasks: one by one, and through a queue."""

from contextlib import closing

from playwright.sync_api import expect

from a2d2.domain.queue.rosters import QueueSettings
from tests.panel.conftest import MARKUP, assert_no_markup, press
from tests.support.model.answers import call, reply
from tests.support.product import REST
from tests.support.queues import Queued


def organize(*criteria):
    return call("work_organize", goal="Right totals.", spec="Round once.", criteria=criteria)


def split_and_report(request):
    if any(message.calls for message in request.messages):
        return REST
    if "Only the timing." in request.messages[0].text:
        return organize("It is timed")
    report = call(
        "work_report",
        summary="Half done.",
        next_step="Time it.",
        blockers=["No stopwatch"],
        verdicts=[{"criterion": 1, "passed": True, "evidence": MARKUP}],
        blocks=[{"id": "B1", "title": "Rounding", "status": "done", "evidence": "See total.txt"}],
    )
    return reply("", organize("It is right"), report, call("open_subtask", title="Timing", body="Only the timing."))


def test_a_person_adds_a_repository_reads_an_issue_and_starts_it(service, visit):
    body = f"Mend **all**. {MARKUP}"
    settings = {"tools": {"bootstrap": False}, "workspace": {"auto": False}}
    task = service.prepare(script=split_and_report, title=MARKUP, body=body, **settings)
    project = task.project
    project.close_issue(project.open_issue("Long settled"))
    project.push("tidy", {"a.txt": "a"})
    project.open_pull("tidy", "Tidy up")
    page = visit(service, "/sources")
    titles = page.locator("#rows td[data-column=Title]")

    page.get_by_label("Link or filter").fill("nobody/nothing")
    expect(page.locator("#no-match")).to_be_visible()
    press(page, "Add")
    expect(page.locator("#notice")).to_contain_text("nobody/nothing")
    page.get_by_label("Link or filter").fill(project.repository.name)
    press(page, f"Add {project.repository}")
    expect(titles).to_have_text([MARKUP])
    assert_no_markup(page)
    page.get_by_role("combobox", name="State").select_option("closed")
    expect(titles).to_have_text(["Long settled"])
    page.get_by_role("link", name="Pull requests").click()
    expect(titles).to_have_text(["Tidy up"])
    page.get_by_role("link", name="Issues").click()
    titles.get_by_role("link", name="alert").click()
    expect(page.locator("#text strong")).to_have_text("all")
    assert not task.model.requests
    assert not project.comments(task.number)

    page.locator("#start summary").click()
    expect(page.locator("#start")).to_contain_text(str(service.home.projects))
    start = f"{page.url}/start".replace("/issues/", "/api/issues/")
    press(page, "Start the task")
    expect(page.locator("#heading [data-state]")).to_have_text("Your turn")
    expect(page.locator("#notice")).to_contain_text("nothing is tested before a push")
    assert page.request.post(start, data={"model": "ollama/other"}).json()["progress"] == "failed"
    page.get_by_role("link", name=str(task.ref)).click()
    expect(page.locator("#standing")).to_contain_text("Next step: Time it.")
    expect(page.locator("#standing")).to_contain_text("No stopwatch")
    expect(page.locator("#acceptance li")).to_contain_text([MARKUP, "See total.txt", "Timing", "It is timed"])
    expect(page.locator("#acceptance .badge")).to_have_text(["Met", "Done", "Your turn", "Open"])
    assert_no_markup(page)
    task.send("end")
    expect(page.locator("#start summary")).to_have_text("Start again")
    expect(page.locator("#standing")).to_contain_text("To start over: “Start again”")

    page.get_by_role("link", name="Sources").click()
    press(page, f"Remove {project.repository}")
    expect(page.locator("#sources")).to_contain_text("No sources yet")


def test_a_person_sets_up_a_queue_and_runs_it(service, visit):
    with closing(Queued(service)) as queued:
        first, second, third = queued.issue("hold"), queued.issue("rest"), queued.issue("rest")
        queued.project.edit_issue(third.number, title=MARKUP)
        page = visit(service, f"/queues/{queued.source.key}")
        page.on("dialog", lambda dialog: dialog.accept())
        states = page.locator("#items tbody .badge")

        page.get_by_label("Labels").first.fill("ready")
        page.get_by_label("Tasks at once").fill("1")
        press(page, "Create the queue")
        expect(states).to_have_text(["Queued"] * 3)
        expect(page.locator("#items")).to_contain_text(MARKUP)
        assert_no_markup(page)
        press(page, f"End {third.ref}")
        expect(states).to_have_text(["Queued", "Queued", "Ended"])
        assert not queued.model.requests

        page.get_by_label("Most tasks waiting for you").fill("7")
        press(page, "Start")
        expect(states).to_have_text(["Running", "Queued", "Ended"])
        assert queued.view.status.settings.max_waiting == 7
        first.holds()
        first.release()
        expect(states).to_have_text(["Your turn", "Your turn", "Ended"])
        page.get_by_role("link", name="Needs a person").click()
        expect(states).to_have_count(2)
        press(page, f"End {second.ref}")
        expect(states).to_have_count(1)
        second.until("ended")

        press(page, "Pause")
        expect(page.locator("#heading")).to_contain_text("Paused")
        page.get_by_role("link", name="Queues").click()
        page.get_by_role("link", name=str(queued.source)).click()
        press(page, "Remove")
        expect(page.locator("#items")).to_contain_text("No queue yet")


def test_a_queues_page_does_what_its_form_shows_and_reports_what_happened(service, visit):
    with closing(Queued(service)) as queued:
        issues = [queued.issue("rest", labels=()) for _ in range(3)]
        queued.project.label(1, "later")
        stored = {"labels": ["ready"], "exclude": ["later"], "assignee": "@me", "model": "ollama/unheard-of"}
        queued.do("set", stored, queued.path)
        page = visit(service, f"/queues/{queued.source.key}")
        notice, heading = page.locator("#notice .notice"), page.locator("#heading")

        def save(answer, **fields):
            for name, text in fields.items():
                page.locator(f"#{name}").fill(text)
            press(page, "Save")
            expect(notice).to_contain_text(answer)

        save("are saved", labels="", assignee="")
        expect(page.locator("#items footer")).to_contain_text("3 issues waiting. No budget in dollars limits")
        save("unknown provider", model="nowhere/model")
        save("cannot be left out", model="", exclude="latter")
        save("are saved", exclude="")
        assert queued.view.status.settings == QueueSettings()

        page.locator("#exclude").fill(f"#{issues[0].number}, #{issues[1].number}")
        press(page, "Start")
        expect(page.get_by_role("button", name="Take all 2")).to_be_visible()
        press(page, "Cancel")
        expect(page.get_by_role("button", name="Start")).to_be_focused()
        assert (queued.view.status.state, queued.view.status.settings) == ("paused", QueueSettings())
        press(page, "Start")
        expect(page.get_by_role("alertdialog")).to_be_visible()
        page.locator("#labels").fill("ready")
        expect(page.get_by_role("alertdialog")).to_have_count(0)  # its answer would send the form without the label
        press(page, "Start")
        expect(heading).to_contain_text("Running")
        expect(notice).to_contain_text("The settings are saved, and the queue is started.")
        assert (queued.view.status.settings.labels, queued.states()) == (("ready",), {})

        queued.project.call("PATCH", "", {"has_issues": False})
        press(page, "Refresh")
        expect(notice).to_contain_text("The source was not read")
        expect(notice).to_have_attribute("data-progress", "failed")
        expect(heading).to_contain_text("Failing")
        queued.project.call("PATCH", "", {"has_issues": True})

        queued.set_unchecked(model="nowhere/model")
        expect(page.locator("#model")).to_have_value("nowhere/model")
        save("Take every open issue?", labels="")
        assert queued.view.status.settings.labels == ("ready",)
        press(page, "Take all 2")
        expect(heading).to_contain_text("Refusing")
        expect(page.get_by_role("button", name="Save")).to_be_focused()
        expect(page.locator("#refusal")).to_contain_text("unknown provider")
        assert not queued.model.requests


def test_on_gitea_rows_are_filtered_drafts_are_marked_and_an_issue_lists_what_it_depends_on(service, http):
    task = service.start(REST)
    project, key = task.project, task.project.repository.key
    whole = project.open_issue("The whole")
    project.label(whole, "Bug")
    project.assign(whole, "maintainer")
    project.block(whole, by=task.number)
    project.push("wip", {"a.txt": "a"})
    project.open_pull("wip", "WIP: Tidy up")
    task.until("waiting-human")

    def cards(**wanted):
        return [row["card"] for row in http.get(f"/api/rows/{key}", params=wanted).json()["rows"]]

    for wanted in {"label": "bug"}, {"assignee": "Maintainer"}, {"progress": "no-task"}:
        assert [card["title"] for card in cards(**wanted)] == ["The whole"]
    assert [card["listed"]["ref"]["number"] for card in cards(progress="needs-a-person")] == [task.number]
    assert cards(label=["bug", "unknown"]) == []
    assert [card["is_draft"] for card in cards(kind="pulls")] == [True]
    [linked] = http.get(f"/api/issues/{key}/{whole}").json()["sub_issues"]
    assert (linked["listed"]["title"], linked["task"]["state"]) == ("Totals are wrong", "waiting-human")
