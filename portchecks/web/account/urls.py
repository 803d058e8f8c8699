"""A person's own pages, and those of django-allauth that Portchecks offers."""

from allauth.account import urls
from allauth.socialaccount.views import login_cancelled
from allauth.urls import build_provider_urlpatterns
from django.urls import include, path

from portchecks.web.account import views

# The rest stay out. Above all, a person who could change their address unverified could send
# alerts to anyone, and claim a team that is later made for that address.
OFFERED = {
    "account_login",
    "account_logout",
    "account_inactive",
    "account_signup",
    "account_confirm_email",
    "account_email_verification_sent",
    "account_reauthenticate",
    "account_request_reauthentication_code",
    "account_confirm_reauthentication_code",
    "account_change_password",
    "account_set_password",
    "account_reset_password",
    "account_reset_password_done",
    "account_reset_password_from_key",
    "account_reset_password_from_key_done",
}

allauth_urls = [
    *(pattern for pattern in urls.urlpatterns if pattern.name in OFFERED),
    path("2fa/", include("allauth.mfa.urls")),
    path("sso/cancelled/", login_cancelled, name="socialaccount_login_cancelled"),
    *build_provider_urlpatterns(),
]
urlpatterns = [
    path("", views.home, name="home"),
    path("setup/<token>/", views.setup, name="setup"),
    path("account/", views.account, name="account"),
    path("accounts/", include(allauth_urls)),
]
