"""The rules that turn Python into blocks. Importing a module registers its rules."""

from codegen.convert.rules import basics as basics
from codegen.convert.rules import lists as lists
from codegen.convert.rules import logic as logic
from codegen.convert.rules import maths as maths
from codegen.convert.rules import text as text
