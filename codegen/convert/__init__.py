"""The compiler's way back: from Python to a workspace that means the same, or to a refusal."""

from codegen.convert.converter import Converted, convert
from codegen.convert.heading import is_handler
from codegen.convert.parsing import python_text
from codegen.convert.vocabulary import vocabulary

__all__ = ["Converted", "convert", "is_handler", "python_text", "vocabulary"]
