"""All that the worker takes from the private parts of Celery and of billiard, its process pool.

tests/handlers/worker/test_celery_internals.py names the part when a release changes one.
"""

import logging
import os

import billiard
import billiard.pool
import celery.apps.worker


def send_printing_to(logger: logging.Logger) -> None:
    """Log the lines that Celery prints, such as "Warm shutdown", which would break a JSON log."""
    celery.apps.worker.safe_say = lambda text, *_: logger.info(text)


def exit_without_waiting_for_results() -> None:
    """Let this pool process exit as soon as it is told to.

    billiard would wait 30 s for the Celery process to count the results that it was sent, which
    Celery stops doing as it shuts down. Our tasks have no result.
    """
    billiard.pool.Worker._ensure_messages_consumed = lambda self, completed: True


def prepare_for_spawning() -> None:
    """Where billiard's default is not to fork pool processes, get ready to spawn them."""
    if billiard.get_start_method() != "fork":
        # Never a fork server, which renumbers descriptors: Celery knows a process by the number of
        # its pipe, and would take each one for busy for ever after its first task.
        billiard.set_start_method("spawn", force=True)
        # Celery before 5.7 sets up the tasks of a fresh interpreter only if it finds this.
        os.environ["FORKED_BY_MULTIPROCESSING"] = "1"
        # billiard would import the package that this names, which a worker need not have.
        os.environ.pop("DJANGO_SETTINGS_MODULE", None)
