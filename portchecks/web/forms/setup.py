from django import forms
from django.contrib.auth.password_validation import validate_password


def new_password_field() -> forms.Field:
    return forms.CharField(
        strip=False,
        validators=[validate_password],
        help_text="At least 8 characters.",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )


class SetupForm(forms.Form):
    email = forms.EmailField(
        max_length=254,
        help_text="You sign in with it, and alerts go to it.",
        widget=forms.EmailInput({"autocomplete": "email", "autofocus": True}),
    )
    password = new_password_field()
    team = forms.CharField(
        label="Team name",
        max_length=100,
        help_text="Servers belong to a team. Your company's name will do.",
    )
