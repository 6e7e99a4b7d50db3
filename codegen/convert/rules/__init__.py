"""The rules that turn Python into blocks. Importing a module registers its rules."""

from codegen.convert.rules import control as control
from codegen.convert.rules import exact as exact
from codegen.convert.rules import exact_calls as exact_calls
from codegen.convert.rules import functions as functions
from codegen.convert.rules import lists as lists
from codegen.convert.rules import logic as logic
from codegen.convert.rules import loops as loops
from codegen.convert.rules import maths as maths
from codegen.convert.rules import printing as printing
from codegen.convert.rules import text as text
from codegen.convert.rules import ticket as ticket
from codegen.convert.rules import unwritable as unwritable
from codegen.convert.rules import unwritable_values as unwritable_values
from codegen.convert.rules import variables as variables
