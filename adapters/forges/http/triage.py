"""Gives a new pull request its labels and reviewers. What cannot be given is a warning, never a failure.

Whatever the pull request has or once had is skipped, so a retry never puts back what a person took off.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from a2d2.adapters.forges.http import schemas
from a2d2.adapters.forges.http.timeline import read_timeline
from a2d2.adapters.forges.http.transport import Rejected, Transport
from a2d2.domain.errors import Forbidden, NotFound
from a2d2.domain.forge.pulls import Draft
from a2d2.domain.forge.refs import Repository

REFUSALS = (Forbidden, NotFound, Rejected)


@dataclass(frozen=True)
class Given:
    """The labels and reviewers that a pull request has or once had, in lower case."""

    labels: set[str]
    reviewers: set[str]


@dataclass(frozen=True)
class Triage(ABC):
    api: Transport
    repository: Repository
    number: int

    @abstractmethod
    def _reference(self, label: schemas.Label) -> str | int:
        """How a request names a label."""

    @property
    def _path(self) -> str:
        return f"/repos/{self.repository}"

    async def apply(self, draft: Draft) -> tuple[str, ...]:
        """Returns a warning for each label and reviewer that the forge did not take."""
        if not (draft.labels or draft.reviewers):
            return ()
        given = await self._given()
        labels = [name for name in draft.labels if name.lower() not in given.labels]
        reviewers = [name for name in draft.reviewers if name.lower() not in given.reviewers]
        if not (labels or reviewers):
            return ()
        await self._label(labels)
        for reviewer in reviewers:  # one at a time, since one bad name refuses them all
            await self._request(reviewer)
        given = await self._given()  # both forges drop some names with a reply of success
        return (
            *(self._label_warning(name) for name in labels if name.lower() not in given.labels),
            *(self._reviewer_warning(name) for name in reviewers if name.lower() not in given.reviewers),
        )

    async def _known_labels(self) -> list[schemas.Label]:
        return await self.api.every(f"{self._path}/labels", schemas.Label)

    async def _label(self, names: Sequence[str]) -> None:
        """Adds those that exist. GitHub would create the others, misspelt or not."""
        with suppress(*REFUSALS):
            known = {label.name.lower(): label for label in await self._known_labels()} if names else {}
            if labels := [
                self._reference(known[name]) for name in dict.fromkeys(map(str.lower, names)) if name in known
            ]:
                await self.api.write("POST", f"{self._path}/issues/{self.number}/labels", object, {"labels": labels})

    async def _request(self, reviewer: str) -> None:
        owner, slash, name = reviewer.rpartition("/")
        if slash and owner.lower() != self.repository.owner.lower():
            return  # a request names no organisation, so it would reach another team of the same name
        with suppress(*REFUSALS):
            path = f"{self._path}/pulls/{self.number}/requested_reviewers"
            await self.api.write("POST", path, object, {"team_reviewers" if slash else "reviewers": [name]})

    async def _given(self) -> Given:
        pull = await self.api.get(f"{self._path}/pulls/{self.number}", schemas.Pull)
        events: list[schemas.Event] = []
        with suppress(Forbidden, NotFound):
            events = await read_timeline(self.api, self.repository, self.number, schemas.Event)
        requests = [event for event in events if event.kind.startswith("review_request")]
        labels = [*(pull.labels or ()), *(event.label for event in events)]
        users = [*(pull.requested_reviewers or ()), *(event.reviewer for event in requests)]
        teams = [*(pull.requested_teams or ()), *(event.team for event in requests)]
        return Given(
            labels={label.name.lower() for label in labels if label},
            reviewers={user.login.lower() for user in users if user}
            | {f"{self.repository.owner}/{team.slug}".lower() for team in teams if team},
        )

    def _label_warning(self, name: str) -> str:
        return (
            f"The label {name!r} was not added. Check that {self.repository} has it and that a2d2's account may add "
            "labels there, or take it out of `pull_request.labels`."
        )

    def _reviewer_warning(self, name: str) -> str:
        return (
            f"{name!r} was not asked for a review. Check that it has access to {self.repository} and is not a2d2's own "
            "account, and that this account may ask, or take it out of `pull_request.reviewers`."
        )
