"""Finding where two lists differ."""

from codegen.aligning import differing


def test_the_work_grows_with_the_length_however_many_items_differ():
    looks = []

    class Line(int):
        def __hash__(self):
            looks.append(self)
            return int(self)

    old = [Line(n) for n in range(2000)]
    new = [each if each % 2 else Line(5000) for each in old]
    assert list(differing(old, new)) == [(slice(n, n + 1),) * 2 for n in range(0, 2000, 2)]
    assert len(looks) < 20 * len(old)
