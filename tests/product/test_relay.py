"""A task that hears through a relay, while the relay fails."""

import pytest

from tests.support.cable import Cable
from tests.support.product import Service
from tests.support.relay import Relay, mend

NEVER_POLLS = {"poll_seconds": 3600, "batch_seconds": 0, "max_fix_rounds": 10}
POLLS = NEVER_POLLS | {"poll_seconds": 0.3}


@pytest.fixture
def cable():
    with Cable() as cable:
        yield cable


@pytest.fixture
def relay(tmp_path, gitea, cable):
    with Relay(tmp_path / "relay", gitea, relay={"url": cable.url}).start() as relay:
        cable.far_port = int(relay.port)
        yield relay


@pytest.fixture
def task(tmp_path, gitea, model_server, relay, cable):
    with Service(tmp_path, gitea, model_server, relay={"url": cable.url}) as service:
        task = service.prepare(script=mend, watch=NEVER_POLLS)
        relay.install(task.project)
        yield task.start()
        assert not task.model.violations


def test_nothing_is_missed_or_told_twice_while_the_relay_comes_and_goes(task, relay, cable):
    number, told = task.delivered().number, []

    def fail_ci(words):
        task.project.set_status(task.project.branches()["a2d2/issue-1"], "failure", description=words)

    def comment(words):
        task.project.comment(number, words)

    def mends(event, words, *, meanwhile=lambda: None):
        before = task.status.kept
        event(words)
        told.append(words)
        meanwhile()
        task.until("waiting-event", lambda status: status.kept != before)

    def relay_is(*, heard):
        task.until(holds=lambda status: (status.relay_error is None) == heard)

    # With no polls, all of these can have come only through the relay or by catching up with it.
    mends(fail_ci, "Red through the relay.")
    mends(comment, "Said through the relay.")
    cable.cut()
    mends(comment, "Said while the socket was cut.")
    relay_is(heard=True)
    relay.kill()
    relay_is(heard=False)
    assert "Polling instead. The relay" in task.run("status").stdout
    mends(fail_ci, "Red while the relay was dead.", meanwhile=relay.start)
    relay_is(heard=True)

    task.configure(watch=POLLS)
    relay.kill()
    mends(comment, "Said while polling.")
    task.project.call("DELETE", f"/hooks/{task.project.call('GET', '/hooks').json()[0]['id']}")
    relay.start()
    relay_is(heard=True)
    mends(comment, "Said with no webhook.")
    task.merge()

    assert [task.model.requests[-1].text.count(words) for words in told] == [1] * len(told)
    assert len(task.model.requests) == 1 + len(told)
