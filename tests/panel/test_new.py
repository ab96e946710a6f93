from playwright.sync_api import expect

from a2d2.interfaces.panel.rendering import issue_url
from tests.panel.conftest import press
from tests.support.product import REST, Task


def test_a_text_is_filed_and_started_from_the_panel(service, visit):
    first = service.prepare(REST)
    service.tasks.append(Task(service, first.project, 2, first.model, first.route))
    page = visit(service, "/new")
    page.fill("#repository", str(first.project.repository))
    page.fill("#text", "Round the totals\n\nTo the cent.")

    page.fill("#model", "openai/gpt-5")
    press(page, "File and start")
    expect(page.locator("#notice")).to_contain_text("OPENAI_API_KEY")
    assert len(first.project.call("GET", "/issues").json()) == 1

    page.fill("#model", "")
    press(page, "File and start")
    expect(page.locator("h1")).to_contain_text("Round the totals")
    assert "To the cent." in first.asked(1).text

    page = visit(service, issue_url(first.ref.but(number=2)))
    expect(page.locator("#text .markdown")).to_have_text("To the cent.")
