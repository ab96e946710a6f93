from playwright.sync_api import expect

from a2d2.adapters.lessons import Lessons
from a2d2.config.loading import load_settings
from tests.panel.conftest import MARKUP, assert_no_markup, press


def test_a_person_keeps_a_proposal_as_it_is_shown_and_adds_a_lesson(service, visit):
    ref = service.prepare().ref
    Lessons(service.home, load_settings(service.home), ref.repository).propose(MARKUP, ref, ref.number)
    page = visit(service, "/lessons")
    project = page.locator(f'[id="lessons/{ref.repository.key}"]')

    expect(project).to_contain_text(MARKUP)
    assert_no_markup(page)
    press(project, "Keep")
    expect(project).to_contain_text(f"the model in {ref}, kept by")
    page.wait_for_load_state()
    project.get_by_role("textbox").fill("Round once.")
    press(project, "Remember")

    expect(project.get_by_role("listitem").last).to_contain_text("in the panel")
    assert_no_markup(page)
