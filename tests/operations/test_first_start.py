import os

import pytest
from django.db import connection

from portchecks.operations.management.commands import up
from portchecks.operations.models import BeatHeartbeat

NETWORKS = "PORTCHECKS_ALLOWED_NETWORKS"


@pytest.mark.parametrize("has_run", [False, True])
def test_only_a_first_embedded_start_allows_private_networks(
    transactional_db, settings, tmp_path, monkeypatch, has_run
):
    restarts = []
    monkeypatch.setattr(os, "execve", lambda *call: restarts.append(call[-1]))
    settings.PORTCHECKS_DATA_DIR = tmp_path
    settings.PORTCHECKS_UNSET = {NETWORKS, "PORTCHECKS_BASE_URL"}
    if has_run:
        BeatHeartbeat.objects.create(queue="portchecks", at_ms=1)
    up._choose_settings(up.Bind("0.0.0.0", 8123))

    assert restarts[0]["PORTCHECKS_BASE_URL"] == "http://127.0.0.1:8123"
    if has_run or connection.vendor != "sqlite":
        assert not (tmp_path / ".env").exists()
    else:
        assert (tmp_path / ".env").read_text().strip() == f"{NETWORKS}=public,private,loopback"
        assert restarts[0][NETWORKS] == "public,private,loopback"
