import time


def wait_for(condition, timeout=30):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            code = condition.__code__
            raise TimeoutError(
                f"{code.co_filename}:{code.co_firstlineno}: still {value!r} after {timeout} s"
            )
        time.sleep(0.05)
    return value
