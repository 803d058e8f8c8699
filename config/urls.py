from django.contrib import admin
from django.urls import include, path

admin.autodiscover()

urlpatterns = [
    path("", include("portchecks.web.urls")),
    path("api/v1/", include("portchecks.api.urls")),
    path("admin/", admin.site.urls),
]
