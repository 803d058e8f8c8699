from monitoring.clock import now_ms
from portchecks.accounts.models import Membership
from portchecks.inventory import writes
from portchecks.probing.recording import record
from portchecks.web.live.polling import Subscriber, Versions, still_valid
from tests.support.probes import OPEN, result


def test_only_the_changed_teams_version_moves(team, other_team, django_capture_on_commit_callbacks):
    versions, teams = Versions(), [team.pk, other_team.pk]
    before = versions.read(teams)
    with django_capture_on_commit_callbacks(execute=True):
        writes.create_server(team, host="db.acme.test")
    after = versions.read(teams)
    assert [after[pk] == before[pk] for pk in teams] == [False, True]


def test_a_routine_result_is_no_news_but_turning_stale_is(
    clock, team, check, django_capture_on_commit_callbacks
):
    versions, slot = Versions(), check.schedule.next_slot_ms

    def version_after_probe(due_ms):
        clock.move_to(due_ms / 1000)
        with django_capture_on_commit_callbacks(execute=True):
            record([result(OPEN, check_id=check.pk, team_id=team.pk, due_ms=due_ms)])
        return versions.read([team.pk])

    assert version_after_probe(slot) == (routine := version_after_probe(slot + 60_000))
    clock.move_to((now_ms() + 84_000) / 1000)
    assert versions.read([team.pk]) == routine
    clock.shift(2)
    assert versions.read([team.pk]) != routine


def test_a_stream_ends_with_the_access_that_it_rests_on(member, owner, team, other_team):
    held = Subscriber(team.pk, owner.pk, owner.password, member.session.session_key)
    others = [
        held._replace(team_id=other_team.pk),
        held._replace(password="before a change"),
        held._replace(session_key="signed out"),
    ]
    assert still_valid([held, *others]) == {held}
    Membership.objects.all().delete()
    assert still_valid([held]) == set()
