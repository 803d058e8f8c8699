"""The alert history, for operators. It can be read, and not changed."""

from typing import TYPE_CHECKING, Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from portchecks.accounts.read_only_admin import ReadOnlyAdmin
from portchecks.alerts.models import Delivery, Incident

if TYPE_CHECKING:
    TabularInline = admin.TabularInline[Delivery, Incident]
else:
    TabularInline = admin.TabularInline


class DeliveryInline(TabularInline):
    model = Delivery
    fields = ("event", "recipient", "state", "attempts", "error", "created_at", "sent_at")
    ordering = ("pk",)
    can_delete = False
    show_change_link = True

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(Incident)
class IncidentAdmin(ReadOnlyAdmin):
    list_display = (
        "opened_at",
        "team",
        "server_name",
        "host",
        "port",
        "kind",
        "observed",
        "resolved_at",
        "resolution",
    )
    list_filter = ("kind", ("resolved_at", admin.EmptyFieldListFilter), "resolution", "team")
    list_select_related = ("team",)
    search_fields = ("server_name", "host", "port__exact", "label", "address", "team__slug")
    search_help_text = "Server, host, port, label, address or team"
    date_hierarchy = "opened_at"
    ordering = ("-opened_at",)
    inlines = (DeliveryInline,)


@admin.register(Delivery)
class DeliveryAdmin(ReadOnlyAdmin):
    list_display = (
        "created_at",
        "team",
        "incident",
        "event",
        "recipient",
        "state",
        "attempts",
        "error",
        "sent_at",
    )
    list_filter = ("state", "event", ("error", admin.EmptyFieldListFilter), "team")
    search_fields = ("recipient", "error", "incident__server_name", "incident__host", "team__slug")
    search_help_text = "Recipient, error, server, host or team"
    date_hierarchy = "created_at"
    ordering = ("-created_at",)
    exclude = ("lease", "scheduled_at")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Delivery]:
        return super().get_queryset(request).select_related("team", "incident")
