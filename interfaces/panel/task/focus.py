"""Opens a task's focus stacks."""

from a2d2.adapters.focus import FocusStacks
from a2d2.config.home import Home
from a2d2.config.loading import settings_of
from a2d2.config.projects import project_folder
from a2d2.domain.task.status import Status


def focus_stacks(home: Home, status: Status) -> FocusStacks:
    repository = status.assignment.ref.repository
    return FocusStacks(project_folder(home, repository), settings_of(home, repository).focus)
