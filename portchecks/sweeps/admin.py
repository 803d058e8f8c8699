from django.contrib import admin

from portchecks.sweeps.models import Grant


@admin.register(Grant)
class GrantAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    list_display = ("network", "team")
    list_filter = ("team",)
    search_fields = ("network", "team__slug")
    autocomplete_fields = ("team",)
