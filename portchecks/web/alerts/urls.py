from django.urls import path

from portchecks.web.alerts import channels, incident_lists, incidents, signed_links, windows

urlpatterns = [
    path("incidents/", incident_lists.all_incidents, name="incidents"),
    path("teams/<slug:slug>/incidents/", incident_lists.team_incidents, name="team_incidents"),
    path(
        "teams/<slug:slug>/incidents/acknowledge/",
        incident_lists.acknowledge_many,
        name="acknowledge_many",
    ),
    path("incidents/<int:incident_id>/", incidents.incident_page, name="incident"),
    path("incidents/<int:incident_id>/acknowledge/", incidents.acknowledge, name="acknowledge"),
    path("incidents/<int:incident_id>/expect/", incidents.expect_it, name="expect_it"),
    path("acknowledge/<token>/", signed_links.acknowledge, name="acknowledge_link"),
    path("subscription/<token>/", signed_links.subscription, name="subscription"),
    path("teams/<slug:slug>/channels/", channels.channel_list, name="channels"),
    path("teams/<slug:slug>/channels/add/<kind>/", channels.add_channel, name="add_channel"),
    path("channels/<int:channel_id>/", channels.edit_channel, name="edit_channel"),
    path("channels/<int:channel_id>/test/", channels.try_channel, name="try_channel"),
    path("channels/<int:channel_id>/delete/", channels.delete_channel, name="delete_channel"),
    path("teams/<slug:slug>/maintenance/", windows.window_list, name="windows"),
    path("teams/<slug:slug>/maintenance/add/", windows.add_window, name="add_window"),
    path("teams/<slug:slug>/maintenance/preview/", windows.preview_window, name="preview_window"),
    path("maintenance/<int:window_id>/", windows.edit_window, name="edit_window"),
    path("maintenance/<int:window_id>/delete/", windows.delete_window, name="delete_window"),
]
