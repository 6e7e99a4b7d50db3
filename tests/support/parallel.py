"""The whole suite runs on several cores. Named files run in one process, unless `-n` is given."""

import gc
import os

import pytest

MOST_PROCESSES = 4


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config):
    option = config.option
    if (
        config.args_source != pytest.Config.ArgsSource.ARGS
        and getattr(option, "numprocesses", 0) is None
        and not hasattr(config, "workerinput")
        and not (option.usepdb or option.keyword)
    ):
        # One more than the cores, since many tests wait for other processes.
        option.numprocesses = min((os.cpu_count() or 1) + 1, MOST_PROCESSES)
        option.dist = "worksteal"
    return (yield)


def pytest_configure():
    """Tests start many processes, and with this set each would compile Usher afresh."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_collection_finish():
    """The modules and the tests last for the whole run, so the collector need not walk them."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Tests log half a surrogate pair on purpose, which xdist cannot send between processes."""
    report = yield
    report.sections = [
        (title, text.encode(errors="backslashreplace").decode()) for title, text in report.sections
    ]
    return report
