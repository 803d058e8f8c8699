from django.urls import path

from portchecks.web.operations import endpoints, lanes

urlpatterns = [
    path("healthz", endpoints.healthz, name="healthz"),
    path("healthz/lanes", endpoints.healthz_lanes, name="healthz_lanes"),
    path("metrics", endpoints.metrics, name="metrics"),
    path("operations/", lanes.lanes_page, name="operations"),
]
