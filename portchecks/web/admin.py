"""The admin site itself: how operators sign in to it, and what it leaves out."""

from importlib import import_module

from allauth.account.decorators import secure_admin_login
from django.apps import apps
from django.contrib import admin
from django.contrib.auth.decorators import login_not_required

admin.site.site_header = admin.site.site_title = "Portchecks admin"
admin.site.index_title = "Operations"
# The admin's own form would be a way round the limit on sign-in attempts.
admin.site.login = login_not_required(secure_admin_login(admin.site.login))  # type: ignore[method-assign]

# Beat's schedule comes from the settings: one careless edit here would stop all probing.
for label in ("account", "auth", "django_celery_beat", "mfa", "socialaccount"):
    app = apps.get_app_config(label)
    import_module(f"{app.name}.admin")
    admin.site.unregister(filter(admin.site.is_registered, app.get_models()))
