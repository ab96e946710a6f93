"""Images reach the model from wherever people show them, or both the model and the maintainer hear why not."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.model.answers import call, refuse, reply
from tests.support.model.server import PROVIDERS
from tests.support.pictures import BLUE, GREEN, RED, SVG, colours, picture
from tests.support.product import DELIVER, FIX, HANDOFF, REST, SHOP


@pytest.mark.parametrize("provider", PROVIDERS)
def test_an_attached_screenshot_and_a_viewed_file_are_shown(service, provider):
    view = call("str_replace_editor", command="view", path="chart.dat")
    files = SHOP | {"chart.dat": picture(GREEN, (9000, 300), "GIF")}
    task = service.prepare(reply("", view, FIX), FIX, REST, body="", provider=provider, files=files)
    task.project.upload(task.number, picture(RED))

    status = task.start().rests(3)

    assert [colours(request) for request in task.model.requests] == [[RED], [RED, GREEN], [RED, GREEN]]
    assert status.images_left_out == ()


def test_peoples_images_outlast_a_handoff_and_are_stored_once(service, tmp_path):
    task = service.prepare(REST, REST, HANDOFF, REST)
    shown, by_stranger = (task.project.upload(task.number, picture(each), "a.txt") for each in (RED, BLUE))
    task.comment(f'<img width="9" src="{shown}">')
    task.comment(f"![]({by_stranger})", by="stranger")
    task.start().rests(1)
    for name, data in ("new.png", picture(GREEN, (77, 55))), ("same.png", picture(GREEN, (77, 55))), ("a.png", SVG):
        (tmp_path / name).write_bytes(data)

    assert "a.png cannot be attached: it is not a PNG" in task.refused("say", "--attach", tmp_path / "a.png")
    task.run("say", "Like this.", "--attach", tmp_path / "new.png", "--attach", tmp_path / "same.png")
    task.rests(2)
    task.send("rotate")
    task.send("say", text="Go on.")

    assert colours(task.asked(2)) == colours(task.asked(4)) == [RED, GREEN]
    with closing(sqlite3.connect(service.home.journal_file)) as journal:
        assert journal.execute("SELECT count(*) FROM images WHERE width = 77").fetchone() == (1,)


def test_a_reviews_image_opens_the_fix_round(service):
    task = service.start(FIX, DELIVER, REST, watch={"batch_seconds": 0.1})
    pull = task.delivered().number
    shown = task.project.upload(pull, picture(BLUE), "a.txt")

    task.project.review(pull, "request_changes", inline=[("total.txt", 1, f"It looks like ![this]({shown})")])

    assert colours(task.asked(3)) == [BLUE]


def test_model_and_maintainer_are_told_of_each_image_that_is_left_out(service):
    task = service.prepare(REST, models={}, body=f"![]({service.model_server.url}/elsewhere.png)")
    service.configure(service.settings | {"models": {task.route: {"images": False}}})
    task.project.upload(task.number, picture(RED))
    task.project.upload(task.number, SVG, "drawing.png")

    started = task.run("start", "--detach")
    task.rests(1)

    assert task.asked(1).images == []
    assert "takes none" in started.stderr
    for told in task.asked(1).text, " ".join(task.run("status").stdout.split()), task.posted("takes no images").body:
        assert all(cause in told for cause in ("not on the forge", "not a PNG", "takes no images"))


def test_a_refused_image_is_left_out_of_later_requests(service):
    task = service.prepare(script=lambda it: refuse(400, "Could not process image") if RED in colours(it) else REST)
    task.project.upload(task.number, picture(RED))

    [notice] = task.start().rests(2).images_left_out
    task.comment(f"/a2d2 say ![]({task.project.upload(task.number, picture(GREEN), 'a.txt')})")

    assert "refused a request that held it" in notice
    assert "You cannot see the image" in task.asked(2).text
    assert colours(task.asked(3)) == [GREEN]
