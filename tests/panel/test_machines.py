"""The panel of a service that shares a cluster and a journal."""

from tests.panel.conftest import logged_in
from tests.support.product import REST, Service


def test_a_new_task_needs_room_for_only_one_on_a_machine(tmp_path, gitea, model_server, cluster, postgres):
    shared = {"temporal": {"address": cluster}, "journal": {"url": postgres.new_database()}}
    machine = {"max_tasks": 1}
    with Service(tmp_path, gitea, model_server, machine=machine, **shared) as service, logged_in(service) as http:
        first = service.prepare(REST)

        answer = http.post("/api/new", json={"repository": str(first.project.repository), "text": "Round the tax"})

        assert answer.is_success, answer.text
        assert "Round the tax" in first.asked(1).text
