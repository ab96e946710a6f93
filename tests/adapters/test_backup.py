import asyncio
import io
import os
import shutil
import tarfile
import threading

import pytest

from a2d2.adapters.backup.backup import back_up, restore
from a2d2.adapters.journal.images import find_image, store_image
from a2d2.adapters.journal.journal import Journal
from a2d2.adapters.lessons import Lessons, known_lessons
from a2d2.adapters.service.locks import hold, long_wait, step
from a2d2.config.home import Home
from a2d2.config.loading import load_settings
from a2d2.config.projects import claim_project, project_folder
from a2d2.domain.errors import Problem
from a2d2.domain.forge.refs import Repository
from a2d2.domain.images import tagged_images
from tests.support.pictures import RED, picture
from tests.support.saving import put
from tests.support.tasks import NEW_TASK


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path / "old")
    put(home.secrets_file, "KEY=secret\n")
    put(home.workspaces / "t1/clone/run.sh", os.urandom(50_000)).chmod(0o755)
    return home


@pytest.fixture
def new(tmp_path):
    return Home(tmp_path / "elsewhere" / "new")


def saved(home, with_secrets=False):
    back_up(home, load_settings(home), path := home.path.with_name("backup.tgz"), with_secrets=with_secrets)
    return path


def refuses(archive, new, message):
    with pytest.raises(Problem, match=message):
        restore(archive, new)
    assert not list(new.path.parent.iterdir())


@pytest.mark.parametrize("with_secrets", [False, True])
def test_a_backup_is_private_and_has_the_keys_only_if_asked(home, new, with_secrets):
    put(home.path / ".env~", "KEY=earlier\n")
    archive = saved(home, with_secrets)

    assert restore(archive, new).has_secrets == with_secrets
    assert bool(list(new.path.glob(".env*"))) == with_secrets
    assert archive.stat().st_mode & 0o777 == 0o600
    assert new.path.stat().st_mode & 0o777 == 0o700


def test_links_in_a_clone_stay_links_and_linked_settings_become_a_file(home, new, tmp_path):
    home.settings_file.symlink_to(put(tmp_path / "dotfiles.yaml", "# mine\n"))
    (home.workspaces / "t1/clone/keys").symlink_to(home.secrets_file)
    os.mkfifo(home.workspaces / "t1/clone/pipe")

    restore(saved(home), new)

    assert (new.workspaces / "t1/clone/keys").readlink() == home.secrets_file
    assert os.access(new.workspaces / "t1/clone/run.sh", os.X_OK)
    assert (new.settings_file.is_symlink(), new.settings_file.read_text()) == (False, "# mine\n")


def test_a_checkouts_documents_are_restored_for_when_it_is_gone(home, new, tmp_path):
    repository = Repository(kind="github", url="https://github.com", owner="acme", name="shop")
    put(tmp_path / "shop/.a2d2/handoffs/plan.md", "Round once.")
    claim_project(home, repository, tmp_path / "shop")
    restore(saved(home), new)
    assert project_folder(new, repository) == tmp_path / "shop"

    shutil.rmtree(tmp_path / "shop")

    assert (project_folder(new, repository) / ".a2d2/handoffs/plan.md").read_text() == "Round once."


def test_lessons_proposals_and_images_are_restored(home, new):
    issue = NEW_TASK.assignment.ref
    lessons = Lessons(home, load_settings(home), issue.repository)
    lessons.add("Round once.", "ada")
    lessons.propose("Use Decimal.", issue, issue.number)
    (digest,) = tagged_images(store_image(Journal.open(home, load_settings(home)), picture(RED), "a.png"))

    restore(saved(home), new)

    (listing,) = (each.listing() for each in known_lessons(new, load_settings(new)))
    assert [each.text for each in (*listing.lessons, *listing.proposals)] == ["Round once.", "Use Decimal."]
    assert find_image(Journal.open(new, load_settings(new)), digest).width == 64


def test_a_backup_replaces_only_a_backup_and_a_restore_nothing(home, tmp_path):
    saved(home)
    archive = saved(home)
    for path, message in (put(tmp_path / "notes", "mine"), "left alone"), (home.path / "b.tgz", "inside the home"):
        with pytest.raises(Problem, match=message):
            back_up(home, load_settings(home), path, with_secrets=False)
    with pytest.raises(Problem, match="not empty"):
        restore(archive, home)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[:30_000], "damaged"),
        (lambda data: data[:-4], "damaged"),
        (lambda data: data[:30_000] + bytes([data[30_000] ^ 1]) + data[30_001:], "damaged"),
        (lambda data: b"some notes", "not a backup"),
        (lambda data: b"", "not a backup"),
    ],
)
def test_a_damaged_or_foreign_file_restores_nothing(home, new, spoil, message):
    archive = saved(home)
    archive.write_bytes(spoil(archive.read_bytes()))

    refuses(archive, new, message)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("../../out", tarfile.REGTYPE),
        ("{folder}/out", tarfile.REGTYPE),
        ("workspaces/t1/clone/link/out", tarfile.REGTYPE),
        ("journal.db", tarfile.SYMTYPE),
        ("workspaces/t1/home", tarfile.SYMTYPE),
        ("workspaces/t1/clone/hard", tarfile.LNKTYPE),
        ("pipe", tarfile.FIFOTYPE),
    ],
)
def test_an_unsafe_member_restores_nothing(home, new, tmp_path, name, kind):
    (home.workspaces / "t1/clone/link").symlink_to(tmp_path)
    unsafe = tarfile.TarInfo(name.format(folder=tmp_path))
    unsafe.type, unsafe.linkname = kind, str(home.secrets_file)
    with tarfile.open(saved(home)) as sound, tarfile.open(tmp_path / "unsafe.tgz", "w:gz") as tar:
        for member in sound:
            tar.addfile(member, sound.extractfile(member) if member.isfile() else None)
        tar.addfile(unsafe, io.BytesIO())

    refuses(tmp_path / "unsafe.tgz", new, "never puts in a backup")
    assert not (tmp_path / "out").exists()


async def test_a_hold_begins_when_a_step_waits_and_the_step_goes_on_after_it(home):
    events, held, answered = [], threading.Event(), threading.Event()

    def holding():
        with hold(home):
            events.append("held")
            held.set()
            answered.wait(60)
            events.append("released")

    async with step(home):
        holder = asyncio.create_task(asyncio.to_thread(holding))
        await asyncio.wait([holder], timeout=0.2)
        events.append("waiting")
        async with long_wait():
            await asyncio.to_thread(held.wait, 60)
            asyncio.get_running_loop().call_later(0.2, answered.set)
        events.append("going on")

    assert events == ["waiting", "held", "released", "going on"]
