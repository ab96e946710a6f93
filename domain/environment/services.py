"""Recipes for the servers that tests most often need. They listen on their default ports and ask for no password."""

from a2d2.domain.environment.recipe import Recipe, Service

DATA_VARIABLE = "A2D2_DATA"
"""Names a folder of the service's own, which lasts as long as the workspace."""

REDIS = Recipe(
    packages=("redis-server",),
    services={
        "redis": Service(
            command='redis-server --bind 127.0.0.1 -::1 --save "" --dir "$A2D2_DATA"',
            ready="redis-cli ping | grep -q PONG",
        )
    },
)

_START_POSTGRESQL = """\
set -e
cd "$A2D2_DATA"
# PostgreSQL refuses to run as root.
[ "$(id -u)" != 0 ] || as_user="unshare --map-user=nobody"
if [ ! -d data ]; then
  rm -rf new
  $as_user initdb --pgdata=new --username=postgres --auth=trust --encoding=UTF8 --no-sync
  mv new data
fi
rm -f data/postmaster.pid
exec $as_user postgres -D data -c fsync=off -c unix_socket_directories=
"""

POSTGRESQL = Recipe(
    packages=("postgresql",),
    env={"PGHOST": "localhost", "PGUSER": "postgres"},
    services={"postgresql": Service(command=_START_POSTGRESQL, ready="pg_isready --host=localhost")},
)
