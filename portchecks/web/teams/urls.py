from django.urls import path

from portchecks.web.teams import settings

urlpatterns = [path("teams/<slug:slug>/settings/", settings.team_settings, name="team_settings")]
