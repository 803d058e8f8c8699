import sys

import psutil
import pytest
from rest_framework.test import APIClient

from portchecks.accounts.models import AuditEntry
from portchecks.accounts.tokens import create_token
from portchecks.inventory import profiles
from portchecks.inventory.importing.uploads import Job, job, process, size, turns
from portchecks.inventory.models import Check, Server
from tests.inventory.importing.workbooks import row, workbook
from tests.support.stack import Stack
from tests.support.waiting import wait_for

SMALL = "host,port\na.test,1-3\n"
LARGE = SMALL + "\n" * size.SMALL_BYTES
# A process of its own sees only what is committed.
committing = pytest.mark.django_db(transaction=True)


@pytest.fixture
def post(team):
    def post(content, query="", to=team):
        headers = {"Authorization": f"Bearer {create_token(to, 'CI')}"}
        url = f"/api/v1/import/?{query}"
        return APIClient().post(url, content, content_type="text/csv", headers=headers)

    return post


@pytest.fixture
def submit(client, owner, team):
    client.force_login(owner)
    return lambda text: client.post("/teams/acme/import/", {"text": text, "confirmed": "yes"}).text


@pytest.fixture
def _no_waiting(monkeypatch):
    monkeypatch.setattr(turns, "WAIT_SECONDS", 0)


def is_small(team, content, *, prune=False):
    data = content.encode() if isinstance(content, str) else content
    return size.is_small(Job(team, prune, dry_run=False, most_of_a_kind=1), data)


def test_a_few_bytes_may_be_much_work(team):
    assert is_small(team, SMALL)
    assert is_small(team, workbook(row("a.test", 1)))
    assert is_small(team, b"PK\3\4 damaged")
    assert not is_small(team, "host,port\n" + "".join(f"{n}.test,1-256\n" for n in range(20)))
    assert not is_small(team, "- targets: [&a a.test, *a]")
    assert not is_small(team, workbook("<row/>" * 100_000))


def test_so_may_what_the_team_has(team, load, monkeypatch):
    monkeypatch.setattr(size, "_SMALL_ROWS", 100)
    load("host,port\nb.test,1-200")
    assert is_small(team, SMALL)
    assert not is_small(team, SMALL, prune=True)
    assert not is_small(team, "host,port\nb.test,1")
    with_profile = "servers: []\nprofiles: [{name: Web, open: 1}]"
    assert is_small(team, with_profile)
    web = profiles.create_profile(team, name="Web", open_ports=[1])
    profiles.apply_profile(team, team.servers.all(), web)
    assert not is_small(team, with_profile)


@committing
def test_a_small_file_starts_no_process(post, monkeypatch):
    monkeypatch.delattr(process, "run")
    assert post(SMALL).json()["created"] == Check.objects.count() == 3


@committing
def test_a_large_file_is_stored_by_another_process_in_the_senders_name(post, submit, monkeypatch):
    monkeypatch.delattr(job, "import_file")
    assert post(LARGE).json()["report"][-1].startswith("Checks: 3 created")
    assert "Imported." in submit(LARGE + "b.test,1")
    imports = AuditEntry.objects.filter(action="imported").order_by("pk")
    assert list(imports.values_list("actor", "count")) == [("CI", 3), ("owner@acme.test", 1)]


@committing
def test_the_process_refuses_by_the_web_servers_settings(post, settings):
    settings.PORTCHECKS_MAX_CHECKS_PER_TEAM = 2
    assert "its quota is 2" in post(LARGE).json()["error"]["fields"]["file"][0]


@committing
def test_a_process_that_runs_out_of_memory_says_so(post, monkeypatch, caplog):
    monkeypatch.setattr(process, "MEMORY_MB", 100)
    response = post(SMALL.ljust(45 << 20), "dry_run=true")
    assert (response.status_code, response.json()["error"]["code"]) == (503, "import_stopped")
    assert "100 MB of memory. Nothing was changed." in response.json()["error"]["message"]
    assert "An import for the team acme needed more" in caplog.text


@committing
def test_a_process_that_runs_out_of_time_says_so(submit, monkeypatch):
    monkeypatch.setattr(process, "SECONDS", 0)
    assert "The import took longer than the limit" in submit(LARGE)


@committing
def test_a_process_that_is_killed_while_it_stores_leaves_nothing(post, monkeypatch):
    dying = (
        "import os; from portchecks.inventory import signals;"
        "signals.checks_added.connect(lambda **_: os.kill(os.getpid(), 9), weak=False); main("
    )
    monkeypatch.setattr(process, "_PROGRAM", process._PROGRAM.replace("main(", dying))
    assert "was killed by signal 9" in post(LARGE).json()["error"]["message"]
    assert not Server.objects.exists()
    assert post(SMALL).status_code == 200


def test_the_process_has_a_lower_priority_and_ends_with_its_parent():
    sending = (
        "import io; from portchecks.accounts.models import Team;"
        "from portchecks.inventory.importing.uploads import Job, import_upload, process;"
        "process._PROGRAM = process._PROGRAM.replace("
        "    'main(', 'import signal; from portchecks.inventory.importing.uploads import Job;'"
        "    'Job.run = lambda *_: signal.pause(); main(');"
        "import_upload(Job(Team(pk=1), False, True, 1), io.BytesIO(bytes(10**6)))"
    )
    with Stack() as stack:
        command = [sys.executable, "manage.py", "shell", "-c", sending]
        parent = psutil.Process(stack.start("parent", command).pid)
        wait_for(parent.children, "the process to start", timeout=60)
        [child] = parent.children()
        wait_for(lambda: child.nice() > parent.nice(), "a lower priority", timeout=60)
        parent.kill()
        wait_for(lambda: not is_alive(child), "the process to end")


def is_alive(child):
    try:
        return child.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.usefixtures("_no_waiting")
def test_a_team_has_one_import_at_a_time(post, submit, team, other_team):
    with turns.of_team(team.pk), turns.among(turns.LARGE):
        response = post(SMALL)
        assert (response.status_code, response["Retry-After"]) == (429, "10")
        assert response.json()["error"]["code"] == "throttled"
        assert "Another import of this team is under way" in submit(SMALL)
        assert post(LARGE, to=other_team).status_code == 200
    assert post(SMALL).status_code == 200


@pytest.mark.usefixtures("_no_waiting")
def test_large_imports_leave_room_for_small_ones(post):
    with turns.among(turns.LARGE), turns.among(turns.LARGE):
        assert "busy with other imports" in post(LARGE).json()["error"]["message"]
        assert post(SMALL).status_code == 200


def test_a_report_is_cut_at_its_limit(post, load, monkeypatch):
    load("host,port\na.test,1-100")
    monkeypatch.setattr(job, "MAX_REPORT_CHARACTERS", 30)
    answer = post(SMALL, "prune=true").json()
    assert (answer["deleted"], answer["report"][2]) == (97, "  and 95 more lines")
