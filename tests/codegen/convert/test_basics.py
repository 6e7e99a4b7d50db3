import pytest

from codegen import CompileError
from codegen.convert import convert


def test_python_comes_back_from_its_blocks():
    assert convert('x = "a"\nprint(x)\n').compiled.python.endswith('x = "a"\nprint(x)\n')


def test_a_syntax_error_is_told_at_its_line():
    with pytest.raises(CompileError, match=r"^line 2: This is not valid Python"):
        convert("x = 1\nx = = 2\n")


@pytest.mark.parametrize("mark", ["<<<<<<< typed", "=======", ">>>>>>> main"])
@pytest.mark.parametrize("above", ["n = 1", "if True:"])
def test_the_mark_of_a_conflict_is_named_wherever_it_stands(above, mark):
    with pytest.raises(CompileError, match=r"^line 2: This marks a conflict"):
        convert(f"{above}\n{mark}\n    print(1)\n")
