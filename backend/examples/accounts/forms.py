import re
from typing import Any

from django import forms
from django.contrib.auth.hashers import check_password, make_password
from django.contrib.auth.password_validation import validate_password

from backend.examples.accounts import services
from backend.examples.accounts.models import Account, canonical_address


class AddressField(forms.EmailField):
    def clean(self, value: Any) -> str:
        try:
            address = canonical_address(super().clean(value))
        except ValueError:
            raise forms.ValidationError(self.error_messages["invalid"]) from None
        self.run_validators(address)  # Its ASCII form may be longer.
        return address


def _address(label: str = "Email") -> AddressField:
    messages = {"invalid": "Enter a valid email address."}
    return AddressField(label=label, max_length=254, error_messages=messages)


def _password(autocomplete: str, **options: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(widget=widget, strip=False, max_length=200, **options)


class SignUpForm(forms.Form):
    nickname = forms.CharField(max_length=30)
    email = _address()
    password = _password(
        "new-password", validators=[validate_password], help_text="At least 8 characters."
    )

    def clean_nickname(self) -> str:
        # It goes into a mail to an address that may be a stranger's, so it can hold no link.
        nickname: str = self.cleaned_data["nickname"]
        if not nickname.isprintable() or re.search(r"[<>@:/]|\.\w\w", nickname):
            raise forms.ValidationError("A nickname cannot hold markup, a link or an address.")
        return nickname


class LogInForm(forms.Form):
    email = _address()
    password = _password("current-password")
    account: Account

    def clean(self) -> None:
        if self.errors:
            return
        email, password = self.cleaned_data["email"], self.cleaned_data["password"]
        known = Account.objects.filter(email=email).first() or services.latest_open_sign_up(email)
        if known is None:
            make_password(password)  # So that the time taken does not tell who has an account.
        if known is None or not check_password(password, known.password):
            raise forms.ValidationError("The address or the password is wrong.")
        if not isinstance(known, Account):
            raise forms.ValidationError("Confirm your address first, with the link that we mailed.")
        self.account = known


class EmailChangeForm(forms.Form):
    email = _address("New address")
    password = _password("current-password")

    def __init__(self, account: Account, data: Any = None) -> None:
        super().__init__(data)
        self.account = account

    def clean(self) -> None:
        if self.errors:
            return
        email = self.cleaned_data["email"]
        if not check_password(self.cleaned_data["password"], self.account.password):
            self.add_error("password", "The password is wrong.")
        elif email == self.account.email:
            self.add_error("email", "That is your address already.")
        elif Account.objects.filter(email=email).exists():
            self.add_error("email", "Another account has that address.")
