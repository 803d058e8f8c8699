"""Today's product finishes what a release was killed in the middle of, and repeats nothing."""

import json
from datetime import UTC, datetime

import pytest
from standardwebhooks import Webhook

from tests.compatibility import losses, offers, shapes
from tests.compatibility.installation import restored
from tests.compatibility.release import all_stored
from tests.compatibility.visitor import Visitor
from tests.compatibility.world import (
    DB,
    LISTED,
    SHOP,
    SLOW,
    STORED_ADDRESS,
    SWEPT_TEXT,
    UNLISTED,
    new_world,
)
from tests.support.waiting import wait_for

PATIENCE = 180


@pytest.mark.slow
@pytest.mark.parametrize("stored", all_stored(), ids=str)
def test_the_work_goes_on(stored):
    kept = stored.kept
    with new_world() as world, restored(stored, world) as product:
        product.resume(kept["stopped_at"])
        api = Visitor(product, kept["token"]).api

        # The recovery comes only afterwards, or it would share a message with the waiting alert.
        wait_until_told(world, api, "opened", DB)
        Visitor(product).submit(kept["acknowledge_link"], note="On it")
        world.open(SHOP)
        check_the_sweep(kept, api)
        check_the_batch(product, kept, api)
        options = ("--team", "acme", "--server", "shop", "--ports", SWEPT_TEXT, "--json")
        swept = product.manage("sweep", *options).stdout
        wait_until_told(world, api, "resolved", SHOP)

    check_the_mail(world, kept)
    check_the_webhook(world, kept)
    today = shapes.of_webhooks(world.web.accepted) | shapes.of_sweep(swept)
    broken = offers.broken(offers.only(stored.offers, *offers.LIVE_AREAS), today)
    assert not broken, "\n".join(broken)


def wait_until_told(world, api, event, port):
    def nothing_waits():
        return not any(
            delivery["state"] == "waiting"
            for incident in api("incidents/")["results"]
            for delivery in api(f"incidents/{incident['id']}/deliveries/")["results"]
        )

    wait_for(lambda: (event, port) in world.events(), f"the event {event} of {port}", PATIENCE)
    wait_for(nothing_waits, "every delivery", PATIENCE)


def check_the_sweep(kept, api):
    path = f"sweeps/{kept['sweep']}/"
    wait_for(lambda: api(path)["finished_at"], "the half-run sweep", PATIENCE)
    sweep = api(path)
    assert (sweep["state"], sweep["open"]) == ("complete", [UNLISTED, LISTED])


def check_the_batch(product, kept, api):
    def ending():
        batch = f"Batch.objects.get(pk={kept['batch']})"
        imports = "from portchecks.probing.models import Batch"
        return product.evaluate(imports, f"(batch := {batch}).finished_ms and batch.state")

    # The port's next slot is hours away, so only that batch can probe it.
    def is_probed():
        probed_at = api(f"checks/?port={SLOW}")["results"][0]["probed_at"]
        return datetime.fromisoformat(probed_at).timestamp() > kept["stopped_at"]

    wait_for(is_probed, "the rest of the half-run batch", PATIENCE)
    assert wait_for(ending, "the end of the half-run batch", PATIENCE) == "done"


def check_the_mail(world, kept):
    for address, thread in kept["threads"].items():
        mails = world.mail_to(address)
        assert len(mails) == 2, [mail["Subject"] for mail in mails]
        alert, recovery = mails
        assert str(DB) in alert["Subject"]
        assert str(SHOP) in recovery["Subject"]
        assert recovery["In-Reply-To"] == thread


def check_the_webhook(world, kept):
    assert world.events() == [("opened", DB), ("acknowledged", SHOP), ("resolved", SHOP)]
    for headers, body in world.web.accepted:
        # `verify` would hold the product's clock against ours.
        sent_at = datetime.fromtimestamp(int(headers["webhook-timestamp"]), UTC)
        signature = Webhook(kept["webhook_secret"]).sign(headers["webhook-id"], sent_at, body)
        assert signature in headers["webhook-signature"].split()

    # A retry is the message that the release tried to send. Its link is signed afresh.
    (headers, body), first_try = world.web.accepted[0], kept["refused_webhook"]
    del first_try["payload"]["data"]["acknowledge_url"]
    retry = json.loads(body.replace(world.address, STORED_ADDRESS))
    assert not losses.in_answers(first_try, {"id": headers["webhook-id"], "payload": retry})
