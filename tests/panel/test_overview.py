from playwright.sync_api import expect

from tests.panel.conftest import overview_row
from tests.support.product import HOLD, REST


def test_a_task_moves_between_groups_while_the_page_is_open(service, visit):
    page = visit(service)
    task = service.start(HOLD, REST, title="Round the tax")

    expect(overview_row(page, "running", task)).to_contain_text("Round the tax")
    task.holds()
    task.release()

    expect(overview_row(page, "needs-you", task)).to_contain_text("Round the tax")
    expect(page.locator("#usd-today")).to_contain_text("$")

    # Only Temporal knows of this, so the page must look at the closed runs again.
    service.complete(service.temporal().get_workflow_handle(task.ref.workflow_id).terminate())
    expect(overview_row(page, "finished", task)).to_contain_text("Round the tax")


def test_a_page_updates_itself_however_late_one_of_its_scripts_arrives(service, visit):
    task = service.start(REST)
    task.rests(1)
    page = visit(service, task)
    page.route("**/hx-sse.min.js", lambda route: page.wait_for_timeout(500) or route.continue_())
    page.reload()

    task.send("pause")

    expect(page.locator("#heading [data-state]")).to_have_text("Paused")
