"""Lists live under their team. A server or a check is found by its id alone."""

from django.urls import include, path

from portchecks.web.events.view import team_events
from portchecks.web.views import home, incidents, server_list, server_page, setup

urlpatterns = [
    path("", home.home, name="home"),
    path("setup/<token>/", setup.setup, name="setup"),
    path("incidents/", incidents.all_incidents, name="incidents"),
    path("teams/<slug:slug>/", server_list.server_list, name="servers"),
    path("teams/<slug:slug>/incidents/", incidents.team_incidents, name="team_incidents"),
    path("servers/<int:server_id>/", server_page.server_page, name="server"),
    path("checks/<int:check_id>/", server_page.check_page, name="check"),
    path("teams/<slug:slug>/events/", team_events, name="events"),
    path("", include("portchecks.web.editing.urls")),
    path("", include("portchecks.web.alerting.urls")),
    path("", include("portchecks.web.exposure.urls")),
    path("", include("portchecks.web.teams.urls")),
    path("", include("portchecks.web.operations.urls")),
]
