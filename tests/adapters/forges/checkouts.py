"""A local checkout, with as much of a hosted project's people's side as applies to it."""

from a2d2.adapters.forges.local.checkout import Checkout
from a2d2.adapters.forges.locate import enrol_issue_file
from tests.support.people import commit, git, git_line


class LocalProject:
    def __init__(self, folder, default_branch="main", empty=False):
        self.folder, self.default_branch = folder.resolve(), default_branch
        self._issues = {}
        folder.mkdir(parents=True)
        git(folder, "init", "--initial-branch", default_branch)
        if not empty:
            commit(folder, {"README.md": "# Shop\n"})

    @property
    def repository(self):
        return Checkout(self.folder).repository

    def open_issue(self, title, body=""):
        file = self.folder.parent / f"issue-{len(self._issues)}.md"
        file.write_text(f"# {title}\n\n{body}", encoding="utf-8")
        number = enrol_issue_file(file, self.folder).number
        self._issues[number] = file
        return number

    def issue_url(self, number):
        return self._issues[number].as_uri()

    def edit_issue(self, number, title, body):
        self._issues[number].write_text(f"# {title}\n\n{body}", encoding="utf-8")

    def push(self, branch, files):
        git(self.folder, "switch", *([] if branch in self.branches() else ["--create"]), branch)
        sha = commit(self.folder, files)
        git(self.folder, "switch", self.default_branch)
        return sha

    def branches(self):
        listing = git_line(self.folder, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        return dict(map(str.split, listing.splitlines()))

    def merge(self, number, method="merge"):
        """Each test offers one branch, so the number picks nothing."""
        [branch] = self.branches().keys() - {self.default_branch}
        steps = {
            "merge": [("merge", "--no-edit", branch)],
            "squash": [("merge", "--squash", branch), ("commit", "-m", "Squashed")],
            "rebase": [("cherry-pick", f"..{branch}")],
        }
        for step in steps[method]:
            git(self.folder, *step)

    def rename_branch(self, name, new_name):
        git(self.folder, "branch", "--move", name, new_name)
        self.default_branch = new_name if name == self.default_branch else self.default_branch

    def delete_branch(self, branch):
        git(self.folder, "branch", "-D", branch)
