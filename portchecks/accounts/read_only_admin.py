from typing import Any

from django.contrib import admin
from django.http import HttpRequest


class ReadOnlyAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    show_full_result_count = False

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        # The page that deletes a team asks this about each row that would go with it.
        page = request.resolver_match.url_name if request.resolver_match else None
        own_page = (page or "").startswith(f"{self.opts.app_label}_{self.opts.model_name}")
        return not own_page and super().has_delete_permission(request, obj)
