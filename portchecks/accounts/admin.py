from typing import TYPE_CHECKING, Any

from django.contrib import admin
from django.contrib.auth.admin import UserAdmin as DjangoUserAdmin
from django.db.models import Count, QuerySet
from django.http import HttpRequest

from portchecks.accounts.models import Membership, Team, User

if TYPE_CHECKING:
    ModelAdmin = admin.ModelAdmin[Team]
    TabularInline = admin.TabularInline[Membership, Any]
    BaseUserAdmin = DjangoUserAdmin[User]
else:
    ModelAdmin, TabularInline, BaseUserAdmin = (
        admin.ModelAdmin,
        admin.TabularInline,
        DjangoUserAdmin,
    )


class MembershipInline(TabularInline):
    model = Membership
    autocomplete_fields = ("user", "team")
    extra = 0


@admin.register(User)
class UserAdmin(BaseUserAdmin):
    list_display = ("email", "is_active", "is_staff", "last_login", "created_at")
    list_filter = ("is_staff", "is_active")
    search_fields = ("email",)
    ordering = ("email",)
    fieldsets = ((None, {"fields": ("email", "password", "is_active", "is_staff", "last_login")}),)
    add_fieldsets = ((None, {"fields": ("email", "usable_password", "password1", "password2")}),)
    readonly_fields = ("last_login",)
    filter_horizontal = ()
    inlines = (MembershipInline,)

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        obj.email = obj.email.lower()
        if "is_staff" in form.changed_data:
            obj.is_superuser = obj.is_staff  # There is one kind of operator.
        super().save_model(request, obj, form, change)


@admin.register(Team)
class TeamAdmin(ModelAdmin):
    list_display = ("name", "slug", "people", "created_at")
    search_fields = ("name", "slug")
    ordering = ("name",)
    inlines = (MembershipInline,)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Team]:
        return super().get_queryset(request).annotate(people=Count("memberships"))

    @admin.display(ordering="people")
    def people(self, team: Any) -> int:
        return int(team.people)
