from django.urls import include, path

from portchecks.probing.actions import check_now, pause, resume
from portchecks.web.editing import actions, bulk, check_edit, files, profile_edit, server_edit

server_urls = [
    path("edit/", server_edit.edit_server, name="edit_server"),
    path("delete/", server_edit.delete_server, name="delete_server"),
    path("checks/add/", check_edit.add_checks, name="add_checks"),
    path("pause/", actions.on_server, {"action": pause}, name="pause_server"),
    path("resume/", actions.on_server, {"action": resume}, name="resume_server"),
    path("probe/", actions.on_server, {"action": check_now}, name="probe_server"),
]

check_urls = [
    path("edit/", check_edit.edit_check, name="edit_check"),
    path("delete/", check_edit.delete_check, name="delete_check"),
    path("pause/", actions.on_check, {"action": pause}, name="pause_check"),
    path("resume/", actions.on_check, {"action": resume}, name="resume_check"),
    path("probe/", actions.on_check, {"action": check_now}, name="probe_check"),
]

urlpatterns = [
    path("teams/<slug:slug>/servers/add/", server_edit.add_server, name="add_server"),
    path("teams/<slug:slug>/servers/add-many/", server_edit.add_many_servers, name="add_many"),
    path("teams/<slug:slug>/import/", files.import_page, name="import"),
    path("teams/<slug:slug>/export/", files.export, name="export"),
    path("teams/<slug:slug>/bulk/", bulk.bulk_action, name="bulk"),
    path("teams/<slug:slug>/profiles/", profile_edit.profile_list, name="profiles"),
    path("teams/<slug:slug>/profiles/add/", profile_edit.add_profile, name="add_profile"),
    path("profiles/<int:profile_id>/", profile_edit.edit_profile, name="edit_profile"),
    path("profiles/<int:profile_id>/delete/", profile_edit.delete_profile, name="delete_profile"),
    path("servers/<int:server_id>/", include(server_urls)),
    path("checks/<int:check_id>/", include(check_urls)),
]
