"""Adopting a pull request from the panel."""

from tests.support.product import REST


def test_a_pull_requests_link_leads_to_a_page_that_starts_it(service, http):
    issue = service.prepare(REST)
    issue.project.push("bump", {"theirs.txt": "begun\n"})
    task = issue.on_pull(issue.project.open_pull("bump", title="Bump left-pad"))

    page = http.post("/api/sources", json={"link": task.url}).json()["location"]
    assert "Bump left-pad" in http.get(page).text
    http.post(f"/api{page}/start", json={}).raise_for_status()

    assert (task.status.assignment.adopted, task.status.branch) == (True, "bump")
