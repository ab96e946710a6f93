from playwright.sync_api import expect

from tests.panel.conftest import press
from tests.support.product import REST


def test_the_report_has_a_chart_and_a_row_for_each_repository_and_model(service, visit):
    task = service.start(REST)
    task.rests(1)
    page = visit(service)

    page.get_by_role("link", name="Report", exact=True).click()

    expect(page.locator("#repositories")).to_contain_text(str(task.project.repository))
    expect(page.locator("#models")).to_contain_text(task.route)
    for name in "Spend by day", "Tasks by day":
        expect(page.get_by_role("img", name=name).locator("rect").first).to_be_visible()

    page.get_by_label("Since").fill("lately")
    press(page, "Show")
    expect(page.locator("#notice")).to_contain_text("is not a time")

    page.get_by_label("Since").fill("2w")
    press(page, "Show")
    expect(page.locator("main")).to_contain_text("Since 2")
    assert page.url.endswith("/report?since=2w")
