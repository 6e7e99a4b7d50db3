"""Outside calls, as a worker makes them. These names are for writing an operation in Python."""

from handlers.outside.errors import DeclaredError, Failure
from handlers.outside.functions import Attempt, operation

__all__ = ["Attempt", "DeclaredError", "Failure", "operation"]
