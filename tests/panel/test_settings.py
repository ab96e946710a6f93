import pytest
from playwright.sync_api import expect

from a2d2.config.editing import with_token_target
from a2d2.config.projects import claim_project
from tests.panel.conftest import press
from tests.support.model.answers import refuse, say
from tests.support.product import PLAN_AND_BUILD, REST
from tests.support.waiting import wait_until

NO_KEY = {"api_key_env": None}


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
        press(engineer, "Type a route")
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


def test_a_candidate_is_picked_from_the_catalogue_with_an_effort_and_tested(service, model_server, visit):
    model = model_server.add(lambda _: say("ready"))
    providers = service.settings["providers"] | {"openai": model_server.provider("openai-responses") | NO_KEY}
    service.configure(service.settings | {"providers": providers})
    page = visit(service, "/settings")
    catalogue, reviewer = page.locator("#catalogue"), page.locator("#role-reviewer")

    press(reviewer, "Pick from the catalogue")
    expect(catalogue.locator("li", has_text="openai/gpt").first).to_contain_text("Efforts: ")
    expect(catalogue.locator("li", has_text="anthropic/")).to_have_count(0)  # it has no key
    page.get_by_label("Search the catalogue").fill(f"chat/ {model.name}")
    expect(catalogue).to_contain_text("no such model")
    press(catalogue, "chat")
    catalogue.get_by_label(f"Effort of chat/{model.name}").select_option("high")
    press(catalogue, "Test")
    expect(catalogue.locator(".trial")).to_have_text("ok")
    press(catalogue, f"Add chat/{model.name}")
    press(reviewer.locator("li").last, "Test")
    expect(reviewer.locator(".trial").last).to_have_text("ok")
    press(page, "Save")

    expect(page.locator("#outcome")).to_contain_text("Saved.")
    assert f"{{route: chat/{model.name}, reasoning_effort: high}}" in service.home.settings_file.read_text()
    assert len(model.requests) == 2


def test_a_projects_token_target_is_set_with_a_checkout_or_without(service, http, tmp_path):
    task = service.prepare(REST, runtime={"rotate_tokens": 120_000})
    repository = task.project.repository
    http.post("/api/sources", json={"link": f"{repository.url}/{repository}"})

    def save(tokens):
        return http.post("/settings/projects", data={"project": repository.key, "rotate_tokens": tokens}).text

    assert "now 90,000 tokens" in save("90000")
    assert task.start().until("waiting-human").conversation.rotate_tokens == 90_000
    assert "greater than 0" in save("0")
    assert "now 120,000 tokens" in save("")

    file = claim_project(service.home, repository, tmp_path) / ".a2d2" / "config.yaml"
    file.write_text("# Ours.\nruntime:\n  max_failures: 2  # few\n")
    save("80000")
    assert file.read_text() == "# Ours.\nruntime:\n  rotate_tokens: 80000\n  max_failures: 2  # few\n"
    http.post(f"/api/sources/{repository.key}/remove")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("runtime:\n  rotate_tokens: 9\n  max_failures: 2\n", "runtime:\n  max_failures: 2\n"),
        ("runtime:\n  rotate_tokens: 9  # why\n", "runtime:\n  # rotate_tokens: 9  # why\n"),
        ("runtime: {rotate_tokens: 9, max_failures: 2}  # why\n", "runtime: {max_failures: 2}  # why\n"),
    ],
)
def test_removing_a_token_target_keeps_comments_and_other_keys(before, after):
    assert with_token_target(before, None) == after
