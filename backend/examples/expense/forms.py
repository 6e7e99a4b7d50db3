from typing import Any

from django import forms

from backend.examples.expense.models import Claim


class ClaimForm(forms.ModelForm):
    """Files a claim, and changes one that was sent back: Usher gives it that one as `subject`."""

    class Meta:
        model = Claim
        fields = ("purpose", "amount", "spent_on", "category")
        widgets = {"spent_on": forms.DateInput({"type": "date"}, "%Y-%m-%d")}

    def __init__(self, data: Any = None, subject: Claim | None = None) -> None:
        super().__init__(data, instance=subject)
