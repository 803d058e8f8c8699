"""Plans and stores what only our YAML holds: profiles, servers' tags and profiles, and windows."""

from collections import defaultdict

from django.core.exceptions import ValidationError
from django.forms import model_to_dict

from portchecks import bulk
from portchecks.accounts import audit
from portchecks.accounts.models import Team
from portchecks.inventory import maintenance, profiles, storage, tagging, validation
from portchecks.inventory.importing.entries import Diagnostics, Setup
from portchecks.inventory.models import Check, Profile, Server, Tag, Window
from portchecks.inventory.validation import Fields


def blank_setup(team: Team) -> Setup:
    usual = {"interval": team.usual_interval}
    ready_made = {
        name: {"name": name, "open_ports": opened, "closed_ports": closed, **usual}
        for name, (opened, closed) in profiles.READY_MADE.items()
    }
    own = {each.name: model_to_dict(each, profiles.FIELDS) for each in Profile.objects.of(team)}
    return Setup(ready_made | own, team.usual_interval)


class SetupPlan:
    """`changes` says what `store` will do, a line each."""

    def __init__(self, team: Team, setup: Setup, diagnostics: Diagnostics, *, prune: bool) -> None:
        self._team, self._setup, self._diagnostics = team, setup, diagnostics
        self._prune = prune and setup.is_whole
        self.changes: list[str] = []
        self._profiles: list[tuple[Profile | None, Fields]] = []
        self._windows: list[tuple[Window, Fields]] = []
        self._regrouped: list[str] = []
        self._gone: list[Profile | Window | Server] = []
        if setup.is_whole:
            self._plan_profiles()
            self._plan_servers()
            self._plan_windows()

    def store(self) -> None:
        """Call it under the team's lock, once the servers and checks are stored."""
        if not self._setup.is_whole:
            return
        team = self._team
        ids = dict(Server.objects.of(team).values_list("name", "pk"))
        listed = [ids[name] for name in self._setup.servers]
        # The listed servers have their checks already, so a profile's change must pass them by.
        for chunk in bulk.chunks(listed):
            Server.objects.filter(pk__in=chunk).update(profile=None)
        for stored, fields in self._profiles:
            if stored:
                profiles.update_profile(stored, **fields)
            else:
                profiles.create_profile(team, **fields)
        self._store_servers(ids)
        for window, fields in self._windows:
            server = Server.objects.get(pk=ids[fields["server"]]) if fields["server"] else None
            # It may have gone with a pruned server.
            current = Window.objects.filter(pk=window.pk).first() or Window(team=team)
            maintenance.save_window(current, **fields | {"server": server})
        for row in self._gone:
            audit.record(team, "pruned", str(row._meta.verbose_name), row.name)
            row.delete()

    def _store_servers(self, ids: dict[str, int]) -> None:
        wanted, following = self._setup.servers, defaultdict(list)
        tagging.store({ids[name]: wanted[name].tags for name in self._regrouped})
        for name, grouping in wanted.items():
            following[grouping.profile].append(ids[name])
        for name, server_ids in following.items():
            profile = profiles.profile_named(self._team, name) if name else None
            for chunk in bulk.chunks(server_ids):
                Server.objects.filter(pk__in=chunk).update(profile=profile)
                checks = Check.objects.filter(server__in=chunk)
                storage.relink(list(checks.values_list("pk", flat=True)))
        audit.record_bulk(self._team, "regrouped", "server", len(self._regrouped), self._regrouped)

    def _plan_profiles(self) -> None:
        stored = {profile.name: profile for profile in Profile.objects.of(self._team)}
        for name, (line, fields) in self._setup.profiles.items():
            old = stored.pop(name, None)
            try:
                had = old.interval if old else None
                validation.require_allowed_interval(self._team, fields["interval"], had)
            except ValidationError as error:
                self._diagnostics.problem(line, error.messages[0])
            if not old or model_to_dict(old, profiles.FIELDS) != fields:
                self._profiles.append((old, fields))
                followers = (
                    f", and the {old.servers.count():,} servers that follow it" if old else ""
                )
                self.changes.append(f"{'~' if old else '+'} profile {name}{followers}")
        in_use = {grouping.profile for grouping in self._setup.servers.values()}
        self._drop("profile", [each for name, each in stored.items() if name not in in_use])

    def _plan_servers(self) -> None:
        servers = Server.objects.of(self._team)
        tags = tagging.tags_by_server(Tag.objects.of(self._team))
        stored = {
            name: (tags[pk], profile or "")
            for pk, name, profile in servers.values_list("pk", "name", "profile__name")
        }
        for name, grouping in self._setup.servers.items():
            if grouping != stored.get(name, ([], "")):
                self._regrouped.append(name)
                if name in stored:
                    tagged, profile = ", ".join(grouping.tags) or "none", grouping.profile or "none"
                    self.changes.append(f"~ {name}: tags {tagged}; profile {profile}")
        self._staying = self._setup.servers.keys() | (() if self._prune else stored.keys())
        # Those that have checks are pruned with them.
        self._drop(
            "server",
            [each for each in servers.filter(checks=None) if each.name not in self._staying],
        )

    def _plan_windows(self) -> None:
        stored = {
            each.name: each for each in Window.objects.of(self._team).select_related("server")
        }
        for name, (line, fields) in self._setup.windows.items():
            if fields["server"] and fields["server"] not in self._staying:
                self._diagnostics.problem(line, f"There is no server named {fields['server']}.")
            old = stored.pop(name, None)
            if not old or maintenance.fields_of(old) != fields:
                self._windows.append((old or Window(), fields))
                self.changes.append(f"{'~' if old else '+'} window {name}")
        self._drop("window", list(stored.values()))

    def _drop(self, kind: str, rows: list[Profile] | list[Window] | list[Server]) -> None:
        if self._prune:
            self._gone += rows
            self.changes += [f"- {kind} {row.name}" for row in rows]
