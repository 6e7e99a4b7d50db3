"""The test kit. Put `pytest_plugins = ["tickets.testing.plugin"]` in your root conftest.py, and
ask for the fixture `usher`. It needs `usher[test]`."""
