from playwright.sync_api import expect

from tests.panel.conftest import press
from tests.support.model.answers import refuse, say
from tests.support.product import PLAN_AND_BUILD, REST
from tests.support.waiting import wait_until


def test_a_person_changes_a_roles_model_and_the_next_task_uses_it(own_service, model_server, visit):
    old, new = (
        model_server.add(lambda _: refuse(401)),
        model_server.add(lambda ask: REST if ask.tools else say("ready")),
    )
    routes = [f"chat/{model.name}" for model in (old, new)]
    facts = {route: {"context_window": 200_000} for route in routes}
    own_service.configure(own_service.settings | {"model": routes[0], "models": facts, "stages": PLAN_AND_BUILD})
    file = own_service.home.settings_file
    page = visit(own_service, "/settings")
    engineer = page.locator("#role-engineer")

    def add_the_new_model():
        press(engineer, "Add a candidate")
        page.keyboard.type(routes[1])
        press(engineer.locator("li").last, "Move up")

    add_the_new_model()
    press(page, "Test the models")
    expect(page.locator("#trials li", has_text="engineer").locator(".badge")).to_have_text(["ok", "refused"])
    press(page, "Hide the results")
    expect(page.locator("#trials li")).to_have_count(0)
    file.write_text(edited := f"# Mine.\nstage_roles: {{build: reviewer}}\n{file.read_text()}")
    press(page, "Save")
    expect(page.locator("#outcome")).to_contain_text("Not saved")
    expect(page.get_by_label("Role of build")).to_have_value("reviewer")
    assert file.read_text() == edited

    add_the_new_model()
    page.get_by_label("Role of plan").select_option("engineer")
    engineer.locator("li input").last.fill("caht/model")
    press(page, "Save")
    expect(page.locator("#notice")).to_contain_text("unknown provider")
    press(engineer.locator("li").last, "Remove")
    engineer.locator("li input").first.focus()
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(page.locator("#outcome")).to_contain_text("Saved.")
    assert file.read_text().startswith("# Mine.\n")

    task = own_service.prepare()
    task.project.push("main", {".a2d2/config.yaml": None})
    talk = task.start().until("waiting-human").conversation
    assert (talk.role, talk.model) == ("engineer", routes[1])

    file.write_text(file.read_text().replace(f"- {routes[1]}\n", f"- {routes[1]}  # cheap\n"))
    page.reload()
    engineer.locator("li input").first.fill(routes[0])
    press(page, "Save")
    expect(page.locator("#outcome")).to_contain_text("from its next handoff")
    assert f"- {routes[0]}  # cheap\n" in file.read_text()
    expect(page.locator("#unchanged li")).to_have_text([f"{task.ref}{routes[1]}"])
    task.send("say", text="Go on.")
    assert task.until("waiting-human", lambda status: status.spend.calls == 2).conversation.model == routes[1]
    tried = len(old.requests)
    task.send("rotate", clear=True)
    task.until(holds=lambda status: status.conversation.number == 2)
    task.send("say", text="Go on.")
    wait_until(lambda: len(old.requests) > tried)

    good = file.read_text()
    file.write_text(f"{good}budget: [\n")
    page.locator("#unchanged a").click()
    expect(page.locator("#settings-fault")).to_contain_text("is not valid YAML")
    page.get_by_role("link", name="Overview").click()
    expect(page.locator("#settings-fault")).to_contain_text(str(file))
    file.write_text(good)
    expect(page.locator("#settings-fault")).to_be_hidden()
    file.write_text(f"{good}budget: [\n")
    expect(page.locator("#settings-fault")).to_be_visible()
