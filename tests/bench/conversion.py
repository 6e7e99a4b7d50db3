"""How long 1,000 lines of Python take to become checked blocks.

python -m tests.bench.conversion
"""

import contextlib
import io
import statistics
import time

from codegen.convert import convert
from handlers.runtime import run_program

LINES = 1000
RULE = """\
# Late fees of desk N, by the day.
def fee_N(days, rate):
    if days <= 0:
        return 0
    elif 0 < days < 7:  # the first week
        return days * rate
    return min(days * rate * 2, 100)

names_N = ["Ada", "Lin", "Zoë"]
total_N = 0
for days in range(0, 40, 9):
    due = fee_N(days, rate=2)
    if due % 2 == 1 or names_N[days % 3] not in ["Ada", "Zoë"]:
        continue
    total_N += due // 3
    print(f"{days} days: {due} from {names_N[0].upper()}")
while total_N > 10:
    total_N -= 7
names_N.append(str(total_N))
print(total_N, len(names_N))
"""


def program(lines=LINES):
    return "".join(RULE.replace("N", str(n)) for n in range(lines // RULE.count("\n")))


def verify(python, converted):
    printed = []
    run_program(converted.compiled, printed.append)
    with contextlib.redirect_stdout(io.StringIO()) as expected:
        exec(python, {})
    if "".join(printed) != expected.getvalue():
        raise SystemExit("The blocks print something else than the Python does.")


def milliseconds(times=5):
    """The median, with parsing, saving, compiling and every check."""
    python, taken = program(), []
    for _ in range(times):
        start = time.perf_counter()
        converted = convert(python)
        _ = converted.warnings
        taken.append(1000 * (time.perf_counter() - start))
    verify(python, converted)
    return statistics.median(taken)


if __name__ == "__main__":
    print(f"{LINES:,} lines of Python become blocks in {milliseconds():,.0f} ms.")
