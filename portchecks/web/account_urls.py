"""The pages of django-allauth that Portchecks offers."""

from allauth.account import urls

# The rest stay out. Above all, a person who could change their address unverified could send
# alerts to anyone, and claim a team that is later made for that address.
OFFERED = {
    "account_login",
    "account_logout",
    "account_inactive",
    "account_signup",
    "account_change_password",
    "account_set_password",
    "account_reset_password",
    "account_reset_password_done",
    "account_reset_password_from_key",
    "account_reset_password_from_key_done",
}

urlpatterns = [pattern for pattern in urls.urlpatterns if pattern.name in OFFERED]
