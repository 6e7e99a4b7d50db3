"""The form of an action, for the desk, the inbox and other front ends.

A page renders `form_for(...)` with `usher/forms/form.html`, and gives its POST to `submit`.
"""

from tickets.forms.action_form import ActionForm
from tickets.forms.describing import describe
from tickets.forms.submitting import Result, TicketForm, form_for, submit, was_shown

__all__ = ["ActionForm", "Result", "TicketForm", "describe", "form_for", "submit", "was_shown"]
