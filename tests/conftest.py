pytest_plugins = [
    "tests.support.services",
    "tests.support.databases",
    "tests.support.backend",
    "tests.support.sandboxes",
    "tests.support.own_types",
    "tests.support.outside",
    "tests.support.payments",
    "tests.support.loans",
]
