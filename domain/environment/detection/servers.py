"""Finds whether the tests need Redis or PostgreSQL, from CI's services and from compose files."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from a2d2.domain.environment.detection.ci import CI, CiJob, test_variables
from a2d2.domain.environment.detection.files import ProjectFiles, string, strings, table
from a2d2.domain.environment.detection.part import Part
from a2d2.domain.environment.services import POSTGRESQL, REDIS

COMPOSE = r"^((docker|tests?)/)?(docker-)?compose([.-](override|tests?|ci|dev))?\.ya?ml$"

_RUNS_TESTS = re.compile(r"test|\b([tn]ox|rspec|rake|phpunit|jest|mocha|verify|coverage)\b")
_CONNECTION = re.compile(r"^(PG|DB_)|POSTGRES|DATABASE|REDIS")
_NAME = re.compile(r"\w[\w-]{0,62}", re.ASCII)


def server_parts(files: ProjectFiles, ci: CI) -> Iterator[Part]:
    composed = {name: each for path in files.matching(COMPOSE)[::-1] for name, each in _services(files, path).items()}
    jobs = [job for job in ci.jobs if job.is_main and any(_RUNS_TESTS.search(each.text) for each in job.commands)]
    # Where CI runs the tests, it knows better than a compose file, which may be meant for production.
    jobs = jobs or [CiJob(services=composed)]
    if found := _first_use(jobs, composed, "redis|valkey"):
        yield Part(packages=REDIS.packages, services=REDIS.services, env=_connection(found[0]))
    if found := _first_use(jobs, composed, "postgres|postgis|pgvector"):
        yield _postgresql(files, *found)


def _services(files: ProjectFiles, path: str) -> dict[str, Any]:
    return {name: each for name, each in table(files.yaml(path), "services").items() if string(each, "image")}


def _first_use(jobs: list[CiJob], composed: Mapping[str, Any], server: str) -> tuple[CiJob, object] | None:
    """The first job that starts the server, with the settings of its container."""
    for job in jobs:
        texts = [command.text for command in job.commands]
        composes = any(re.match(r"docker[ -]compose .*\b(up|run)\b", text) for text in texts)
        for name, container in {**(composed if composes else {}), **job.services}.items():
            labels = (name, string(container, "image"))
            if any(re.search(rf"(^|/)({server})(ql|-stack(-server)?)?([:@]|$)", label) for label in labels):
                return job, container
        starts = rf"(docker run|apt(-get)? .*install|systemctl start|service) (.* )?({server})|^({server})-server"
        if any(re.search(starts, text) for text in texts) or any(re.search(server, name) for name in job.actions):
            return job, None
    return None


def _connection(job: CiJob) -> dict[str, str]:
    """The job's variables that say where its servers are, with each container's name changed to localhost."""
    env = {name: value for command in job.commands for name, value in test_variables(command.env).items()}
    found = {name: value for name, value in env.items() if _CONNECTION.search(name)}
    for name, value in found.items():
        for host in job.services:
            is_host = "HOST" in name and value == host
            value = "localhost" if is_host else re.sub(rf"(?<=[@/]){re.escape(host)}(?=:[0-9]|/)", "localhost", value)
        found[name] = value
    return found


def _postgresql(files: ProjectFiles, job: CiJob, container: object) -> Part:
    """PostgreSQL, with the user and the database that the container would have made."""
    user = _setting(files, container, "POSTGRES_USER") or "postgres"
    database = _setting(files, container, "POSTGRES_DB") or user
    ((name, service),) = POSTGRESQL.services.items()
    creations = [f"createuser -U postgres --superuser {user}"] if user != "postgres" else []
    creations += [f"createdb -U postgres {database}"] if database != "postgres" else []
    if creations:
        exists = f"psql -U {user} -d {database} -c ''"
        service = service.but(ready=f"{service.ready} && {{ {exists} || {{ {'; '.join(creations)}; }}; }}")
    extensions = [each for each in ("postgis", "pgvector") if each in string(container, "image")]
    return Part(
        packages=(*POSTGRESQL.packages, *extensions), services={name: service}, env=POSTGRESQL.env | _connection(job)
    )


def _setting(files: ProjectFiles, container: object, name: str) -> str | None:
    """A name in a container's environment. Compose takes `${NAME}` from the .env file."""
    listed = dict(entry.partition("=")[::2] for entry in strings(container, "environment"))
    value = string(container, "env", name) or string(container, "environment", name) or listed.get(name, "")
    if reference := re.fullmatch(r"\$\{(\w+)(?::?-(.*)|:?\?.*)?\}", value):
        saved = re.search(rf"""(?m)^{reference[1]}=["']?([\w-]+)""", files.text(".env"))
        value = saved[1] if saved else reference[2] or ""
    return value if _NAME.fullmatch(value) else None
