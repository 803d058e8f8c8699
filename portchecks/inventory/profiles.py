"""The write path for profiles, and the checks that follow them."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any

from django.db.models import QuerySet
from django.forms import model_to_dict

from portchecks import bulk
from portchecks.accounts import audit
from portchecks.accounts.models import Team
from portchecks.inventory import storage, validation
from portchecks.inventory.formatting import format_fields
from portchecks.inventory.models import Check, Profile, Server
from portchecks.inventory.validation import Fields, refusal

FIELDS = ("name", "open_ports", "closed_ports", "interval")
# A team gets its own copy of one of these when it first uses it. Open ports, then closed ones.
READY_MADE = {
    "Web server": ([80, 443], [3306, 5432, 6379]),
    "Mail server": ([25, 587, 993], [110, 143, 3306, 5432]),
    "Database, behind a firewall": ([], [1433, 3306, 5432, 6379, 9200, 11211, 27017]),
    "Container host": ([80, 443], [2375, 2376, 2379, 6379, 10250]),
    "Windows server": ([443], [135, 139, 445, 3389, 5985]),
}


@dataclass
class Effect:
    """What following a profile does to some servers' checks."""

    servers: int = 0
    added: list[Check] = field(default_factory=list)
    changed: list[storage.Edit[Check]] = field(default_factory=list)
    removed: list[Check] = field(default_factory=list)
    overrides: list[Check] = field(default_factory=list)


def create_profile(team: Team, **fields: Any) -> Profile:
    usual = {"open_ports": [], "closed_ports": [], "interval": team.usual_interval}
    with storage.team_lock(team.pk):
        cleaned = _clean(Profile(team=team), usual | fields)
        audit.record(team, "added", "profile", cleaned["name"], after=format_fields(cleaned))
        return Profile.objects.create(team=team, **cleaned)


def profile_named(team: Team, name: str) -> Profile:
    if profile := Profile.objects.of(team).filter(name=name).first():
        return profile
    if name not in READY_MADE:
        raise refusal("profile", f"There is no profile named {name}.")
    opened, closed = READY_MADE[name]
    return create_profile(team, name=name, open_ports=opened, closed_ports=closed)


def preview_update(profile: Profile, **changes: Any) -> Effect:
    edited = Profile(team=profile.team, **_clean(profile, changes))
    # A port that someone deleted from one server stays deleted there.
    return _plan(edited, profile.servers.all(), not_added=profile.checks)


def update_profile(profile: Profile, **changes: Any) -> Effect:
    with storage.team_lock(profile.team_id):
        profile.refresh_from_db()
        before, after = model_to_dict(profile, FIELDS), _clean(profile, changes)
        effect = preview_update(profile, **changes)
        vars(profile).update(after)
        profile.save()
        _carry_out(effect)
        before, after = format_fields(before), format_fields(after)
        audit.record(profile.team, "changed", "profile", profile.name, before=before, after=after)
    return effect


def delete_profile(profile: Profile) -> None:
    """Its servers keep their checks, as their own."""
    with storage.team_lock(profile.team_id):
        Check.objects.filter(server__profile=profile).update(linked=False)
        audit.record(profile.team, "deleted", "profile", profile.name)
        profile.delete()


def apply_profile(team: Team, servers: QuerySet[Server], profile: Profile | None) -> int:
    """The checks of an earlier profile give way. With None, they stay as the servers' own."""
    with storage.team_lock(team.pk):
        names = dict(servers.filter(team=team).values_list("pk", "name"))
        if profile:
            validation.require_allowed_interval(team, profile.interval)
        for ids in bulk.chunks(list(names)):
            chunk = Server.objects.filter(pk__in=ids)
            chunk.update(profile=profile)
            if profile:
                _carry_out(_plan(profile, chunk))
            checks = Check.objects.filter(server__in=ids).filter(linked=not profile)
            storage.relink(list(checks.values_list("pk", flat=True)))
        after = {"profile": profile.name if profile else "none"}
        audit.record_bulk(team, "changed", "server", len(names), names.values(), after=after)
    return len(names)


def _clean(profile: Profile, changes: Fields) -> Fields:
    fields = validation.clean_profile(model_to_dict(profile, FIELDS) | changes)
    had = profile.interval if profile.pk else None
    validation.require_allowed_interval(profile.team, fields["interval"], had)
    if Profile.objects.of(profile.team).filter(name=fields["name"]).exclude(pk=profile.pk).exists():
        raise refusal("name", f"The team already has a profile named {fields['name']}.")
    return fields


def _plan(profile: Profile, servers: QuerySet[Server], not_added: Container[int] = ()) -> Effect:
    effect, asked = Effect(), profile.checks
    existing: dict[int, dict[int, Check]] = defaultdict(dict)
    for check in Check.objects.filter(server__in=servers):
        existing[check.server_id][check.port] = check
    for server in servers.order_by("name"):
        effect.servers += 1
        own, total = existing[server.pk], len(existing[server.pk])
        for port, check in own.items():
            check.server = server
            if port in asked:
                _follow(check, asked[port], effect)
            elif check.linked:
                effect.removed.append(check)
                total -= 1
        for port, (expected, interval) in asked.items():
            if port not in own and port not in not_added:
                total += 1
                effect.added.append(
                    Check(server=server, port=port, expected=expected, interval=interval)
                )
        validation.require_room_on_server(server.name, total)
    if (growth := len(effect.added) - len(effect.removed)) > 0:
        stored = Check.objects.of(profile.team).count()
        validation.require_room_in_team(profile.team, stored + growth)
    return effect


def _follow(check: Check, asked: tuple[str, int], effect: Effect) -> None:
    wanted = dict(zip(("expected", "interval"), asked, strict=True))
    if before := storage.replaced(vars(check), wanted):
        if not check.linked:
            effect.overrides.append(check)
        elif check.timeout >= asked[1]:
            raise refusal("interval", f"{check} has a timeout of {check.timeout:g} s. Shorten it.")
        else:
            vars(check).update(wanted)
            effect.changed.append(storage.Edit(check, before))


def _carry_out(effect: Effect) -> None:
    storage.add_checks(effect.added)
    storage.relink([check.pk for check in effect.added])
    storage.remove_checks([check.pk for check in effect.removed])
    storage.change_checks(effect.changed)
