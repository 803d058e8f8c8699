import threading

from portchecks import connections
from portchecks.web import access


def test_a_page_that_writes_waits_for_its_teams_turn(member, team, server, monkeypatch):
    monkeypatch.setattr(access, "TURN_SECONDS", 0)
    monkeypatch.setitem(connections._of_team, team.pk, turns := threading.Semaphore(0))
    url = f"/servers/{server.pk}/delete/"
    assert member.get(url).status_code == 200
    refused = member.post(url)
    assert (refused.status_code, team.servers.count()) == (429, 1)
    assert "changes are under way" in refused.text

    turns.release()
    assert (member.post(url).status_code, team.servers.count()) == (302, 0)
    assert turns.acquire(blocking=False)
