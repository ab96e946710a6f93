import pexpect
from playwright.sync_api import expect

from tests.panel.conftest import press
from tests.support.demo import Newcomer, on_a_terminal


def test_the_demo_prints_a_link_at_which_it_is_answered_and_approved(tmp_path, browser):
    with Newcomer(tmp_path) as user, on_a_terminal(user) as demo, browser.new_page() as page:
        demo.expect(r"(http://127\.0\.0\.1:\d+/\?token=[\w-]+)\s")
        page.goto(demo.match[1])
        demo.expect_exact("Your answer:")
        page.locator("#needs-you .row-link").click()
        page.get_by_label("Your answer").fill("The first.")
        press(page, "Answer")
        demo.expect_exact("Your decision:")
        expect(page.locator(".plan")).to_contain_text("odd cent")
        press(page, "Approve")

        demo.expect_exact("That was decided elsewhere.")
        demo.sendintr()
        demo.expect(pexpect.EOF)
