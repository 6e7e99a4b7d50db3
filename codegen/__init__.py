"""The compiler: from a Blockly workspace to Python that people can review."""

from codegen.compiler import Compiled, analyse, compile_workspace
from codegen.diagnostics import CompileError, Diagnostic
from codegen.reading import read_workspace
from codegen.renames import respelled
from codegen.sourcemap import SourceMap

__all__ = [
    "CompileError",
    "Compiled",
    "Diagnostic",
    "SourceMap",
    "analyse",
    "compile_workspace",
    "read_workspace",
    "respelled",
]
