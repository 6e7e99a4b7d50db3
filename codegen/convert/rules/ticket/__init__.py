"""The rules for Usher's own blocks: all that is written on `ticket`, and dates and money."""

from codegen.convert.rules.ticket import branching as branching
from codegen.convert.rules.ticket import clauses as clauses
from codegen.convert.rules.ticket import once as once
from codegen.convert.rules.ticket import simple as simple
