from typing import TYPE_CHECKING, Any

from django.contrib import admin
from django.contrib.auth.admin import UserAdmin as DjangoUserAdmin
from django.core.exceptions import ValidationError
from django.db.models import Count, QuerySet
from django.forms import BaseInlineFormSet
from django.http import HttpRequest

from portchecks.accounts.members import is_only_owner
from portchecks.accounts.models import AuditEntry, Membership, Role, Team, User

if TYPE_CHECKING:
    ModelAdmin = admin.ModelAdmin[Any]
    TabularInline = admin.TabularInline[Membership, Any]
    BaseUserAdmin = DjangoUserAdmin[User]
else:
    ModelAdmin, TabularInline, BaseUserAdmin = (
        admin.ModelAdmin,
        admin.TabularInline,
        DjangoUserAdmin,
    )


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


class KeepsAnOwner(BaseInlineFormSet):  # type: ignore[type-arg]
    def clean(self) -> None:
        super().clean()
        rows = [(form.instance, form.cleaned_data) for form in self.forms if form.is_valid()]
        staying = [row for row, data in rows if data and not data.get("DELETE")]
        owned = {row.team_id for row in staying if row.role == Role.OWNER}
        edited = Membership.objects.filter(pk__in=[row.pk for row, _ in rows if row.pk])
        others = Membership.objects.filter(role=Role.OWNER).exclude(pk__in=edited)
        for lost in edited.filter(role=Role.OWNER).exclude(team__in=owned):
            if not others.filter(team=lost.team).exists():
                raise ValidationError(f"{lost.team} must keep an owner.")


class MembershipInline(TabularInline):
    model = Membership
    formset = KeepsAnOwner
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

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        is_last_owner = obj and any(map(is_only_owner, obj.memberships.all()))
        return not is_last_owner and super().has_delete_permission(request, obj)

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        obj.email = obj.email.lower()
        if "is_staff" in form.changed_data:
            obj.is_superuser = obj.is_staff  # There is one kind of operator.
        super().save_model(request, obj, form, change)


@admin.register(Team)
class TeamAdmin(ModelAdmin):
    list_display = ("name", "slug", "people", "quota", "shortest_interval", "created_at")
    search_fields = ("name", "slug")
    ordering = ("name",)
    inlines = (MembershipInline,)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Team]:
        return Team.objects.annotate(people=Count("memberships"))

    @admin.display(ordering="people")
    def people(self, team: Any) -> int:
        return int(team.people)


@admin.register(AuditEntry)
class AuditAdmin(ReadOnlyAdmin):
    list_display = ("at", "team", "actor", "action", "subject")
    list_filter = ("actor_kind", "kind", "team")
    list_select_related = ("team",)
    search_fields = ("actor", "name")
    date_hierarchy = "at"
