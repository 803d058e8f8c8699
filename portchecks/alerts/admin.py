"""The alert history, for operators. It can be read, and not changed."""

from typing import TYPE_CHECKING, Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from portchecks.alerts.models import Delivery, Incident

if TYPE_CHECKING:
    ModelAdmin = admin.ModelAdmin[Any]
    TabularInline = admin.TabularInline[Delivery, Incident]
else:
    ModelAdmin, TabularInline = admin.ModelAdmin, admin.TabularInline


class HistoryAdmin(ModelAdmin):
    show_full_result_count = False

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        # The page that deletes a team asks this about each row that would go with it.
        page = request.resolver_match.url_name if request.resolver_match else None
        own_page = (page or "").startswith(f"{self.opts.app_label}_")
        return not own_page and super().has_delete_permission(request, obj)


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
class IncidentAdmin(HistoryAdmin):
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
class DeliveryAdmin(HistoryAdmin):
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
