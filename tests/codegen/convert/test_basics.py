import pytest

from codegen import CompileError
from codegen.convert import convert


def test_python_comes_back_from_its_blocks():
    assert convert('x = "a"\nprint(x)\n').compiled.python.endswith('x = "a"\nprint(x)\n')


def test_a_syntax_error_is_told_at_its_line():
    with pytest.raises(CompileError, match=r"^line 2: This is not valid Python"):
        convert("x = 1\nx = = 2\n")
