"""Reads the stored team through the API, pages, commands and public models, with time stopped."""

import io
import json
from contextlib import suppress

import time_machine
import yaml
from common import run
from django.core.management import call_command
from django.test import Client

LISTS = (
    "badges", "channels", "checks", "exposure", "incidents", "maintenance-windows", "profiles",
    "servers", "sweep-routines", "sweeps",
)  # fmt: skip


def read(kept):
    token, metrics_token = kept["token"], kept["data_folder"]["metrics_token"]
    with time_machine.travel(kept["stopped_at"], tick=False):
        exports = {
            "csv": command("export_checks", "--team", "acme"),
            "yaml": command("export_checks", "--team", "acme", "--format", "yaml"),
            "exposure_csv": get("/teams/acme/exposure/csv/", session=kept["session"]),
            "team_metrics": get("/api/v1/metrics/", token),
        }
        documents = {
            "schema": yaml.safe_load(get("/api/v1/schema/", token)),
            "lanes": command("lanes", "--json"),
            "metrics": get("/metrics", metrics_token),
        }
        answers = from_api(token) | from_models()
    return {"answers": answers | exports, "documents": documents | exports}


def get(path, token="", session=""):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    client = Client(SERVER_NAME="localhost", headers=headers)
    if session:
        client.cookies["sessionid"] = session
    response = client.get(path)
    if response.status_code != 200:
        raise SystemExit(f"{path} answered {response.status_code}")
    return response.getvalue().decode()


def command(*arguments):
    output = io.StringIO()
    with suppress(SystemExit):  # `lanes` exits 1 if one is unhealthy.
        call_command(*arguments, stdout=output)
    return output.getvalue()


def from_api(token):
    def api(path):
        return json.loads(get(f"/api/v1/{path}", token))

    answers = {name: api(f"{name}/") for name in (*LISTS, "proof")}
    paths = [f"incidents/{each['id']}/deliveries/" for each in answers["incidents"]["results"]]
    paths += [
        f"checks/{each['id']}/history/?period={period}"
        for each in answers["checks"]["results"]
        for period in ("day", "month")
    ]
    return answers | {path: api(path) for path in paths}


def from_models():
    """What the API masks or leaves out."""
    from portchecks.accounts.models import Team

    team = Team.objects.get(slug="acme")
    return {
        "channel settings": {each.name: each.settings for each in team.channels.all()},
        "members": {each.user.email: each.role for each in team.memberships.all()},
        "tokens": {each.name: each.read_only for each in team.tokens.all()},
        "grants": [each.network for each in team.grants.all()],
        "audit trail": [str(each) for each in team.audit_entries.order_by("pk")],
    }


run(read)
