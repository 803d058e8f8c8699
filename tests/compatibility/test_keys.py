"""Every password, token and link that a release gave out still opens what it did."""

import pytest

from tests.compatibility.installation import restored
from tests.compatibility.release import all_stored
from tests.compatibility.visitor import Visitor
from tests.compatibility.world import SHOP, SWEPT_TEXT, new_world
from tests.support.waiting import wait_for

NEW_PASSWORD = "five quiet ports"


@pytest.mark.slow
@pytest.mark.parametrize("stored", all_stored(), ids=str)
def test_passwords_tokens_and_links(stored):
    kept = stored.kept
    with new_world() as world, restored(stored, world) as product:
        product.resume(kept["stopped_at"])
        api = Visitor(product, kept["token"]).api
        check_signing_in(product, kept)
        check_links_that_let_people_in(product, kept)
        check_links_in_alerts(product, kept, api)
        assert "failing" in Visitor(product).get(kept["badge_link"]).text
        check_proof(world, kept, api)


def is_in(visitor, team):
    path = f"/teams/{team}/"
    return visitor.get(path)[:2] == (path, 200)


def check_signing_in(product, kept):
    assert is_in(Visitor(product, cookies={"sessionid": kept["session"]}), "acme")

    with_app, with_paper = Visitor(product), Visitor(product)
    for owner in (with_app, with_paper):
        owner.sign_in(kept["owner"], kept["password"])
    assert not is_in(Visitor(product, cookies=with_app.cookies), "acme")
    with_app.give_totp(kept["totp_secret"])
    assert is_in(with_app, "acme")
    with_paper.give_code(kept["recovery_code"])
    assert is_in(with_paper, "acme")


def check_links_that_let_people_in(product, kept):
    invited, new_owner = Visitor(product), Visitor(product)
    invited.submit(kept["invitation_link"], password=NEW_PASSWORD)
    assert is_in(invited, "acme")
    new_owner.submit(kept["password_link"], password1=NEW_PASSWORD, password2=NEW_PASSWORD)
    assert is_in(new_owner, "beta")


def check_links_in_alerts(product, kept, api):
    assert Visitor(product).submit(kept["acknowledge_link"], note="On it").status == 200
    incidents = api("incidents/?open=true")["results"]
    assert [each["port"] for each in incidents if each["note"] == "On it"] == [SHOP]

    assert Visitor(product).submit(kept["subscription_link"]).status == 200
    channels = api("channels/")["results"]
    assert [each["kind"] for each in channels if not each["confirmed"]] == ["mail"]


def check_proof(world, kept, api):
    world.web.proof = kept["proof"]
    server = api("servers/?name=db")["results"][0]["id"]
    sweep = api("sweeps/", server=server, ports=SWEPT_TEXT, purpose="discover")["id"]
    wait_for(lambda: api(f"sweeps/{sweep}/")["finished_at"], "the sweep", 180)
    assert api(f"sweeps/{sweep}/")["problem"] == ""
