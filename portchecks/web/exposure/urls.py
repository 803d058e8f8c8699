from django.urls import path

from portchecks.web.exposure import views

urlpatterns = [
    path("teams/<slug:slug>/exposure/", views.exposure_page, name="exposure"),
    path("teams/<slug:slug>/exposure/report/", views.report, name="exposure_report"),
    path("teams/<slug:slug>/exposure/csv/", views.as_csv, name="exposure_csv"),
    path("servers/<int:server_id>/sweeps/", views.sweeps_page, name="sweeps"),
    path("servers/<int:server_id>/sweeps/adopt/", views.adopt_ports, name="adopt_ports"),
    path("incidents/<int:incident_id>/adopt/", views.adopt_finding, name="adopt_finding"),
]
