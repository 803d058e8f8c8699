from django.urls import include, path

from portchecks.actions import check_now, pause, resume
from portchecks.web.checks import views

of_check = [
    path("", views.check_page, name="check"),
    path("edit/", views.edit_check, name="edit_check"),
    path("delete/", views.delete_check, name="delete_check"),
    path("pause/", views.on_check, {"action": pause}, name="pause_check"),
    path("resume/", views.on_check, {"action": resume}, name="resume_check"),
    path("probe/", views.on_check, {"action": check_now}, name="probe_check"),
]
urlpatterns = [
    path("servers/<int:server_id>/checks/add/", views.add_checks, name="add_checks"),
    path("checks/<int:check_id>/", include(of_check)),
]
