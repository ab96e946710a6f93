"""The panel shows images, and its message box takes them."""

import httpx
from playwright.sync_api import expect

from a2d2.interfaces.panel.rendering import issue_url
from tests.panel.conftest import press
from tests.support.pictures import BLUE, GREEN, RED, SVG, colours, picture
from tests.support.product import REST


def expect_widths(images, *widths):
    expect(images).to_have_count(len(widths))
    for image, width in zip(images.all(), widths, strict=True):
        image.scroll_into_view_if_needed()
        expect(image).to_have_js_property("naturalWidth", width)


def test_an_image_goes_from_the_message_box_to_the_model_and_the_transcript(service, visit):
    task = service.start(REST, REST)
    task.rests(1)
    page = visit(service, task)

    page.set_input_files("#chat-files", {"name": "a.png", "mimeType": "image/png", "buffer": SVG})
    expect(page.locator("#notice")).to_contain_text("a.png cannot be attached")
    with page.expect_file_chooser() as chooser:
        press(page, "Attach an image")
    large = picture(GREEN, (1200, 700), compress_level=0)
    chooser.value.set_files({"name": "b.png", "mimeType": "image/png", "buffer": large})
    page.wait_for_selector("#chat-text:valid")
    press(page, "Send")

    assert colours(task.asked(2)) == [GREEN]
    expect_widths(image := page.locator("#transcript img"), 1200)
    assert httpx.get(image.evaluate("image => image.src"), trust_env=False).status_code == 401


def test_an_issues_page_shows_its_labels_comments_and_their_images(service, visit, http):
    task = service.prepare()
    task.project.label(task.number, "layout")
    task.project.upload(task.number, picture(RED, (70, 40)))
    shown = task.project.upload(task.number, picture(BLUE, (90, 40)), "a.txt")
    task.comment(f"Still wrong: ![]({shown})")
    unheard = task.comment(f"Me too: ![]({shown})", by="stranger")

    page = visit(service, issue_url(task.ref))

    expect(page.locator("main > header")).to_contain_text("layout")
    expect(page.locator(f"#comment-{unheard}")).to_contain_text("Not given to the model")
    expect_widths(page.locator("main img"), 70, 90)
    assert http.get(f"{issue_url(task.ref)}/images/0?comment={unheard}").status_code == 404
