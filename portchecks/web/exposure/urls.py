from django.urls import path

from portchecks.web.exposure import server, team

urlpatterns = [
    path("teams/<slug:slug>/exposure/", team.exposure_page, name="exposure"),
    path("teams/<slug:slug>/exposure/report/", team.report, name="exposure_report"),
    path("teams/<slug:slug>/exposure/csv/", team.as_csv, name="exposure_csv"),
    path("servers/<int:server_id>/sweeps/", server.sweeps_page, name="sweeps"),
    path("servers/<int:server_id>/sweeps/adopt/", server.adopt_ports, name="adopt_ports"),
    path("incidents/<int:incident_id>/adopt/", server.adopt_finding, name="adopt_finding"),
]
