"""The recipes for Redis and PostgreSQL, with the real servers."""

from dataclasses import replace

import pytest

from a2d2.adapters.environment.packages import install_packages
from a2d2.adapters.sandbox.standing import StandingSandbox
from a2d2.domain.environment.recipe import Recipe
from a2d2.domain.environment.services import POSTGRESQL, REDIS
from tests.adapters.workspace.test_standing import said


@pytest.mark.slow
async def test_redis_and_postgresql_answer_and_come_back_after_being_killed(workspace):
    recipe = Recipe(env=REDIS.env | POSTGRESQL.env, services=REDIS.services | POSTGRESQL.services)

    packages = await install_packages(REDIS.packages + POSTGRESQL.packages, print, 600)
    standing = StandingSandbox(replace(workspace.sandbox, recipe=recipe, packages=packages))

    assert await said(standing, "redis-cli set a 1; psql -qc 'create table t as select 7'") == "OK\n"
    await workspace.stop()

    assert (
        await said(standing, "redis-cli ping; psql -Atc 'table t' postgresql://postgres@127.0.0.1:5432") == "PONG\n7\n"
    )
