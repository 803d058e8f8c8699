from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from monitoring.shares import FairQueue, Limit

NOISY, QUIET = 1, 2


def fill(queue, team, count, units=1):
    for _ in range(count):
        queue.put(team, team, units)


def take_all(queue):
    return list(iter(queue.take, None))


def test_a_team_leaves_as_much_free_as_it_holds():
    queue = FairQueue(100)
    fill(queue, NOISY, 1000)
    assert len(take_all(queue)) == 50
    fill(queue, QUIET, 20)
    assert take_all(queue) == [QUIET] * 20
    assert queue.ran_short == {NOISY}


def test_a_team_that_is_alone_may_use_everything():
    queue = FairQueue(100, is_shared=False)
    fill(queue, NOISY, 1000)
    assert len(take_all(queue)) == 100
    queue.release(NOISY, 7)
    assert len(take_all(queue)) == 7


def test_a_quiet_team_goes_ahead_of_any_number_of_busy_ones():
    queue = FairQueue(10**6)
    for team in range(10, 60):
        fill(queue, team, 10, units=32)
    for _ in range(75):
        queue.take()
    fill(queue, QUIET, 1)
    assert queue.take() == QUIET


def test_turns_are_counted_in_units():
    queue = FairQueue(10**6)
    fill(queue, NOISY, 100, units=32)
    fill(queue, QUIET, 1000)
    assert Counter(queue.take() for _ in range(330)) == {NOISY: 10, QUIET: 320}


def test_a_late_burst_does_not_shut_out_a_steady_team():
    queue = FairQueue(10**6)
    fill(queue, QUIET, 2000)
    for _ in range(1000):
        queue.take()
    fill(queue, NOISY, 1000)
    assert Counter(queue.take() for _ in range(100))[QUIET] >= 49


def test_within_a_team_the_lowest_rank_goes_first():
    queue = FairQueue(10)
    for rank in (3, 1, 2):
        queue.put(NOISY, rank, rank=rank)
    assert take_all(queue) == [1, 2, 3]


@given(st.lists(st.tuples(st.sampled_from(["put", "take", "release"]), st.integers(1, 3))))
def test_nothing_is_lost_and_no_more_is_held_than_there_is(steps):
    queue, waiting, held = FairQueue(4), Counter(), Counter()
    for step, team in steps:
        if step == "put":
            queue.put(team, team)
            waiting[team] += 1
        elif step == "release" and held[team]:
            queue.release(team)
            held[team] -= 1
        elif step == "take" and (taken := queue.take()):
            waiting[taken] -= 1
            held[taken] += 1
        elif step == "take":
            assert all(held[each] >= 4 - held.total() for each in +waiting)
        assert held.total() <= 4
        assert bool(queue) == bool(+waiting)
    assert Counter(queue.drain()) == +waiting


def test_every_limit_has_a_cause_and_a_cure():
    assert all(limit.sentence and limit.cure for limit in Limit)


def test_heavy_teams_that_come_one_by_one_leave_room():
    queue = FairQueue(10_000)
    for team in range(10, 60):
        fill(queue, team, 3000, units=2)
        take_all(queue)
    fill(queue, QUIET, 1)
    assert take_all(queue) == [QUIET]
