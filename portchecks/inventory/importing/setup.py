"""Plans and stores what only our YAML holds: profiles, servers' tags and profiles, and windows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from django.core.exceptions import ValidationError
from django.forms import model_to_dict
from django.utils import timezone

from portchecks import bulk
from portchecks.accounts import audit
from portchecks.accounts.models import Team
from portchecks.inventory import maintenance, profiles, storage, tagging, validation
from portchecks.inventory.importing.entries import Diagnostics, Grouping, Setup
from portchecks.inventory.importing.packing import PackedList, batches
from portchecks.inventory.models import Check, Profile, Server, Tag, Window
from portchecks.inventory.validation import Fields
from portchecks.inventory.window_outlook import doubts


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
        self.changes = PackedList[str]()
        self._profiles: list[tuple[Profile | None, Fields]] = []
        self._windows: list[tuple[Window, Fields]] = []
        self._regrouped = PackedList[Grouping]()
        self._gone = PackedList[tuple[type[Profile | Window | Server], int, str]]()
        if setup.is_whole:
            self._plan_profiles()
            self._plan_servers()
            self._plan_windows()

    def store(self) -> None:
        """Call it under the team's lock, once the servers and checks are stored."""
        if not self._setup.is_whole:
            return
        team = self._team
        # The listed servers have their checks already, so a profile's change must pass them by.
        for page in self._with_ids(self._setup.servers):
            Server.objects.filter(pk__in=list(page)).update(profile=None)
        for stored, fields in self._profiles:
            if stored:
                profiles.update_profile(stored, **fields)
            else:
                profiles.create_profile(team, **fields)
        self._store_servers()
        for window, fields in self._windows:
            server = team.servers.get(name=fields["server"]) if fields["server"] else None
            # It may have gone with a pruned server.
            current = Window.objects.filter(pk=window.pk).first() or Window(team=team)
            maintenance.save_window(current, **fields | {"server": server})
        for model, pk, name in self._gone:
            audit.record(team, "pruned", str(model._meta.verbose_name), name)
            model.objects.filter(pk=pk).delete()

    def _store_servers(self) -> None:
        for page in self._with_ids(self._regrouped):
            tagging.store({pk: grouping.tags for pk, grouping in page.items()})
        for page in self._with_ids(self._setup.servers):
            following = defaultdict(list)
            for pk, grouping in page.items():
                following[grouping.profile].append(pk)
            for name, ids in following.items():
                profile = profiles.profile_named(self._team, name) if name else None
                Server.objects.filter(pk__in=ids).update(profile=profile)
            checks = Check.objects.filter(server__in=list(page))
            storage.relink(list(checks.values_list("pk", flat=True)))
        names = (grouping.server for grouping in self._regrouped)
        audit.record_bulk(self._team, "regrouped", "server", len(self._regrouped), names)

    def _with_ids(self, groupings: Sequence[Grouping]) -> Iterator[dict[int, Grouping]]:
        """A page at a time, by the id of each server."""
        for page in batches(groupings, bulk.CHUNK_SIZE):
            servers = self._team.servers.filter(name__in=[each.server for each in page])
            ids = dict(servers.values_list("name", "pk"))
            yield {ids[each.server]: each for each in page}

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
        in_use = {grouping.profile for grouping in self._setup.servers}
        self._drop([each for name, each in stored.items() if name not in in_use])

    def _plan_servers(self) -> None:
        for page in batches(self._setup.servers, bulk.CHUNK_SIZE):
            servers = self._team.servers.filter(name__in=[each.server for each in page])
            rows = list(servers.values_list("pk", "name", "profile__name"))
            tags = tagging.tags_by_server(Tag.objects.filter(server__in=[row[0] for row in rows]))
            stored = {name: Grouping(name, tags[pk], profile or "") for pk, name, profile in rows}
            for grouping in page:
                self._plan_grouping(grouping, stored.get(grouping.server))
        if self._prune:
            # Those that have checks are pruned with them.
            bare = self._team.servers.filter(checks=None).order_by("pk")
            for ids in bulk.chunks(list(bare.values_list("pk", flat=True))):
                found = Server.objects.filter(pk__in=ids).order_by("pk")
                self._drop([each for each in found if not self._setup.lists(each.name)])

    def _plan_grouping(self, grouping: Grouping, stored: Grouping | None) -> None:
        if grouping != (stored or Grouping(grouping.server, [], "")):
            self._regrouped.append(grouping)
            if stored:
                tagged, profile = ", ".join(grouping.tags) or "none", grouping.profile or "none"
                self.changes.append(f"~ {grouping.server}: tags {tagged}; profile {profile}")

    def _stays(self, server: str) -> bool:
        if self._setup.lists(server):
            return True
        return not self._prune and self._team.servers.filter(name=server).exists()

    def _plan_windows(self) -> None:
        stored = {
            each.name: each for each in Window.objects.of(self._team).select_related("server")
        }
        tags, now = self._tags_of_windows_in_use(), timezone.now()
        for name, (line, fields) in self._setup.windows.items():
            for doubt in doubts(Window(**fields | {"server": None}), tags, now).values():
                self._diagnostics.note(line, f"{name}: {doubt}")
            if fields["server"] and not self._stays(fields["server"]):
                self._diagnostics.problem(line, f"There is no server named {fields['server']}.")
            old = stored.pop(name, None)
            if not old or maintenance.fields_of(old) != fields:
                self._windows.append((old or Window(), fields))
                self.changes.append(f"{'~' if old else '+'} window {name}")
        self._drop(list(stored.values()))

    def _tags_of_windows_in_use(self) -> set[str]:
        """Those that some server will have once the file is imported."""
        wanted = {fields["tag"] for _, fields in self._setup.windows.values()} - {""}
        if not wanted:
            return wanted
        in_use = {tag for grouping in self._setup.servers for tag in grouping.tags if tag in wanted}
        if not self._prune:
            stored = Tag.objects.of(self._team).filter(name__in=wanted - in_use)
            rows = stored.values_list("name", "server__name").iterator()
            in_use |= {tag for tag, server in rows if not self._setup.lists(server)}
        return in_use

    def _drop(self, rows: list[Profile] | list[Window] | list[Server]) -> None:
        for row in rows if self._prune else ():
            self._gone.append((type(row), row.pk, row.name))
            self.changes.append(f"- {row._meta.model_name} {row.name}")
