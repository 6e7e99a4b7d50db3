"""The versions that `.ci/short` tests are the two ends of what pyproject.toml allows."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

CHECKOUT = Path(__file__).parents[1]
PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
EXTRAS = [line for extra in PROJECT["optional-dependencies"].values() for line in extra]
REQUIREMENTS = [Requirement(line) for line in PROJECT["dependencies"] + EXTRAS]


def pins(end):
    lines = (CHECKOUT / f".ci/{end}.txt").read_text().split()
    return {name: Version(version) for name, version in (line.split("==") for line in lines)}


def test_each_lower_bound_is_the_version_that_is_tested():
    bounds = {
        each.name: Version(bound.version)
        for each in REQUIREMENTS
        for bound in each.specifier
        if bound.operator == ">="
    }
    lowest = pins("lowest")
    assert bounds == {each.name: lowest.get(each.name) for each in REQUIREMENTS}


@pytest.mark.parametrize("end", ["lowest", "newest"])
def test_every_dependency_is_pinned(end):
    assert {each.name for each in REQUIREMENTS} - pins(end).keys() == set()
