"""Static files, the content security policy, error pages, and what the base URL decides."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from django.db import ProgrammingError, connection

from config.settings.environment import kept_secret

MANAGE = Path(__file__).parents[2] / "manage.py"


def test_static_files_need_no_collectstatic_and_no_stream(client):
    for path in ("vendor/htmx/htmx.min.js", "admin/css/base.css"):
        response = client.get(f"/static/{path}")
        assert len(response.content) == int(response["Content-Length"]) > 1000
        again = client.get(f"/static/{path}", headers={"If-None-Match": response["ETag"]})
        assert again.status_code == 304


def test_the_policy_allows_nothing_inline(member):
    policy = member.get("/teams/acme/")["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


def test_error_pages(member):
    assert "There is no such page" in member.get("/nowhere/").text
    assert "not open to you" in member.get("/admin/", follow=True).text


def test_the_500_page_needs_no_database(member):
    def broken(*_):
        raise ProgrammingError("no such table")

    member.raise_request_exception = False
    with connection.execute_wrapper(broken):
        response = member.get("/teams/acme/")
    assert (response.status_code, "Something went wrong" in response.text) == (500, True)


@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.1:8123"])
def test_both_local_names_work(member, host):
    assert member.get("/teams/acme/", headers={"Host": host}).status_code == 200


def test_an_https_base_url_passes_the_deployment_checks(tmp_path):
    chosen = {"PORTCHECKS_DATA_DIR": str(tmp_path), "PORTCHECKS_BASE_URL": "https://ports.test"}
    result = subprocess.run(
        [sys.executable, MANAGE, "check", "--deploy", "--tag=security", "--fail-level=WARNING"],
        env=os.environ | chosen | {"DJANGO_SETTINGS_MODULE": "config.settings", "SECRET_KEY": ""},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stderr


def test_processes_that_start_together_agree_on_a_private_secret(tmp_path):
    path = tmp_path / "secret_key"
    with ThreadPoolExecutor(16) as pool:
        (secret,) = set(pool.map(kept_secret, [path] * 16))
    assert len(secret) >= 50
    assert path.stat().st_mode & 0o777 == 0o600
    assert list(tmp_path.iterdir()) == [path]
