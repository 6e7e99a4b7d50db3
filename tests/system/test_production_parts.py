import psycopg
import redis

from backend.dev.demos.declined import DEMO, decline_an_order
from backend.dev.demos.story import Stage, tell
from tests.support.servers import Postgres, Prosody, Redis
from tests.support.services import installed
from tests.system.support import wait_until_returned


def test_the_whole_path_works_on_postgresql_redis_and_prosody_and_after_they_restart(sandbox):
    with (
        installed(Postgres) as postgres,
        installed(Redis) as broker,
        installed(Prosody, tls=True) as prosody,
    ):
        database = postgres.create_database("usher")
        sandbox.env |= DEMO.variables | prosody.env
        sandbox.env |= {"DATABASE_URL": database, "USHER_BROKER_URL": broker.url}
        with sandbox.run("--no-demo") as api:
            for story in DEMO.stories:
                assert tell(story, Stage(api, DEMO.stand_in()), print)

            assert sandbox.running.pids.keys() == {"web", "worker"}
            assert not list(sandbox.folder.path.glob("*.sqlite3"))
            with psycopg.connect(database) as connection:
                assert connection.execute("SELECT count(*) FROM orders_order").fetchone() == (3,)
            with redis.Redis.from_url(broker.url) as client:
                assert client.info("commandstats")["cmdstat_lpush"]["calls"] >= 3

            postgres.restart()
            prosody.restart()
            wait_until_returned(api, decline_an_order(api))
