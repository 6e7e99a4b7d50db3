"""The `usher-worker` command."""

import argparse
import sys
from collections.abc import Sequence

from handlers.worker import logs
from handlers.worker.service import serve
from handlers.worker.settings import read_settings
from handlers.xmpp import settings as xmpp_settings
from handlers.xmpp.settings import SettingsError


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="usher-worker",
        description="Run handlers on due tickets, until SIGTERM or SIGINT.",
        epilog="It needs USHER_URL, USHER_HANDLER_KEY and USHER_BROKER_URL. With the USHER_XMPP_*"
        " variables it hears of tickets at once; without, every INTERVAL_TIME_BD_REQ seconds.",
    )
    parser.add_argument(
        "--queue",
        action="append",
        default=[],
        metavar="TYPE:STATUS",
        help="a queue to serve; repeat it for more (default: every queue of the key)",
    )
    parser.add_argument(
        "--concurrency",
        type=int,
        metavar="N",
        help="processes that run batches (default: one for each core, from 2 to 4)",
    )
    options = parser.parse_args(arguments)
    try:
        settings = read_settings(options.queue, options.concurrency)
        xmpp = xmpp_settings.read_settings("worker")
        logs.configure(settings.log_level)
        serve(settings, xmpp)
    except SettingsError as error:
        sys.exit(f"usher-worker: {error}")
    except KeyboardInterrupt:
        pass  # Ctrl-C came before `serve` had set its signal handlers.
