"""Backup, restore and the move to PostgreSQL, with the commands that the docs give."""

import json
import subprocess

import pytest

from tests.support.services import Postgres
from tests.support.waiting import wait_for

KEPT = ("accounts", "inventory.server", "inventory.check", "alerts", "inventory.statechange")


def dump(stack, *labels):
    return json.loads(stack.manage("dumpdata", "--skip-checks", *labels).stdout)


@pytest.mark.slow
def test_back_up_restore_and_move(install, closed_port, smtp_server, tmp_path):
    first = install(EMAIL_URL=smtp_server.url)
    first.up()
    first.add_checks(f"café,127.0.0.1,{closed_port.port},open,10s")
    wait_for(lambda: first.query("SELECT 1 FROM alerts_delivery WHERE state = 'sent'"), "a mail")
    first.manage("backup", tmp_path / "backup")

    restored = install(PORTCHECKS_DATA_DIR=tmp_path / "backup")
    assert dump(restored, *KEPT) == dump(first, *KEPT)
    assert (tmp_path / "backup/secret_key").read_text() == (
        first.data_dir / "secret_key"
    ).read_text()

    with Postgres(fsync="off") as postgres, Postgres(fsync="off") as other:
        busy = install(PORTCHECKS_DATA_DIR=first.data_dir, DATABASE_URL=postgres.url)
        assert "Stop it first" in busy.manage("move_to_postgres", check=False).stderr
        first.stop()

        moved = install(PORTCHECKS_DATA_DIR=tmp_path / "backup", DATABASE_URL=postgres.url)
        moved.manage("move_to_postgres")
        assert dump(moved) == dump(restored)
        assert "in use already" in moved.manage("move_to_postgres", check=False).stderr
        moved.add_checks(f"new,127.0.0.1,{closed_port.port},closed,1h", team="second")

        file = tmp_path / "portchecks.dump"
        subprocess.run([postgres.programs / "pg_dump", "-Fc", "-f", file, postgres.url], check=True)
        subprocess.run([other.programs / "pg_restore", "-O", "-d", other.url, file], check=True)
        assert dump(install(DATABASE_URL=other.url)) == dump(moved)
