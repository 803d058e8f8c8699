import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from queue import Empty
from types import SimpleNamespace

import pytest
from kombu import Connection

from portchecks import internals
from portchecks.operations.runtime import embedded_broker

FORK = multiprocessing.get_context("fork")
PATIENCE = 60


def connect():
    return Connection(transport=embedded_broker.Transport)


@pytest.fixture
def broker(settings, tmp_path):
    settings.PORTCHECKS_EMBEDDED_BROKER = tmp_path / "broker.sqlite3"
    embedded_broker._close()
    with connect() as broker:
        yield broker
    embedded_broker._close()


def send(broker, queue, *bodies):
    for body in bodies:
        broker.Producer().publish(body, routing_key=queue, serializer="json")


def take_all(broker, queue):
    """A consumer that loses a race gets nothing, and asks again."""
    taken = []
    while size(broker, queue):
        if message := broker.default_channel.basic_get(queue, no_ack=True):
            taken.append(message.decode())
    return taken


def size(broker, queue):
    return internals.queue_length(broker.default_channel, queue)


def in_processes(count, work):
    """What `work(number)` returned or raised in each. They all begin at the same moment."""
    together, outcomes = FORK.Barrier(count), FORK.Queue()

    def run(number):
        together.wait(PATIENCE)
        try:
            outcomes.put(work(number))
        except Exception as error:
            outcomes.put(error)

    processes = [FORK.Process(target=run, args=(number,)) for number in range(count)]
    for process in processes:
        process.start()
    found = [outcomes.get(timeout=PATIENCE) for _ in processes]
    for process in processes:
        process.join()
    return found


def test_messages_leave_in_the_order_in_which_they_came(broker):
    send(broker, "lane", "c", "a", {"café": [1]})
    assert broker.default_channel.basic_get("lane", no_ack=True).decode() == "c"
    send(broker, "lane", "b")
    assert take_all(broker, "lane") == ["a", {"café": [1]}, "b"]
    with pytest.raises(Empty):
        broker.default_channel.pop("lane")


def test_a_queue_gives_only_its_own_messages(broker):
    send(broker, "slow", "first")
    send(broker, "quick", "second")
    assert broker.default_channel.basic_get("quick", no_ack=True).decode() == "second"
    assert broker.default_channel.basic_get("quick", no_ack=True) is None
    assert take_all(broker, "slow") == ["first"]


def test_size_and_purge_concern_one_queue(broker):
    send(broker, "slow", 1, 2, 3)
    send(broker, "quick", 4)
    assert [size(broker, queue) for queue in ("slow", "quick", "unused")] == [3, 1, 0]
    assert broker.default_channel.queue_purge("slow") == 3
    assert [size(broker, queue) for queue in ("slow", "quick")] == [0, 1]


def test_competing_processes_take_each_message_once(broker):
    send(broker, "lane", *range(1000))
    shares = in_processes(4, lambda _: take_all(connect(), "lane"))
    assert sorted(number for share in shares for number in share) == list(range(1000))
    assert all(share == sorted(share) for share in shares)


@pytest.mark.parametrize(("next_queue", "taken"), [("lane", ["next"]), ("other", [])])
def test_a_consumer_that_is_overtaken_gets_no_copy_and_no_other_queues_message(
    broker, monkeypatch, next_queue, taken
):
    """Between its read and its delete, a rival takes the message and the id is used again."""
    send(broker, "lane", "contested")
    query = embedded_broker._query

    def overtaken(*arguments):
        rows = query(*arguments)
        monkeypatch.setattr(embedded_broker, "_query", query)
        assert take_all(broker, "lane") == ["contested"]
        send(broker, next_queue, "next")
        return rows

    monkeypatch.setattr(embedded_broker, "_query", overtaken)
    message = broker.default_channel.basic_get("lane", no_ack=True)
    assert ([message.decode()] if message else []) == taken


def test_each_thread_can_send(broker):
    send(broker, "lane", "main")
    with ThreadPoolExecutor(1) as thread:
        thread.submit(send, broker, "lane", "thread").result()
        thread.submit(embedded_broker._close).result()
    assert take_all(broker, "lane") == ["main", "thread"]


def test_a_forked_process_loses_nothing_when_its_parent_hangs_up(broker):
    """On an inherited connection it would hold no lock, and write to a log that is deleted."""
    step = FORK.Barrier(2, timeout=PATIENCE)

    def child():
        send(broker, "lane", "before")
        step.wait()
        step.wait()
        send(broker, "lane", "after")

    send(broker, "lane", "parent")
    process = FORK.Process(target=child)
    process.start()
    step.wait()
    embedded_broker._close()
    step.wait()
    process.join()
    assert take_all(broker, "lane") == ["parent", "before", "after"]


def test_a_consumer_is_handed_no_more_than_it_has_room_for(broker):
    timers, held = [], []
    loop = SimpleNamespace(call_repeatedly=lambda _, callback: timers.append(callback))
    broker.register_with_event_loop(loop)
    [poll] = timers
    send(broker, "lane", *range(5))
    broker.default_channel.basic_qos(prefetch_count=2)
    broker.default_channel.basic_consume("lane", False, held.append, "worker")

    poll()
    assert ([message.decode() for message in held], size(broker, "lane")) == ([0, 1], 3)
    held[0].ack()
    poll()
    assert ([message.decode() for message in held], size(broker, "lane")) == ([0, 1, 2], 2)

    broker.default_channel.close()
    assert sorted(take_all(connect(), "lane")) == [1, 2, 3, 4]


def test_processes_that_start_together_share_one_new_file(broker, settings, tmp_path):
    channel = broker.default_channel
    for attempt in range(50):
        folder = tmp_path / str(attempt)
        folder.mkdir()
        settings.PORTCHECKS_EMBEDDED_BROKER = folder / "broker.sqlite3"
        assert in_processes(5, lambda number: channel.push("lane", number)) == [None] * 5
        assert sorted(channel.pop("lane") for _ in range(5)) == [0, 1, 2, 3, 4]
        assert all(path.name.startswith("broker.sqlite3") for path in folder.iterdir())
