import pytest

from tests.chaos import on_call
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow

ADD_CHANNEL = """
from portchecks.alerts.channel_writes import save_channel
save_channel(Channel(team=Team.objects.get(), kind="slack"), {"url": "http://127.0.0.1:%d/"})
"""


def test_a_lost_key_file_is_told_of_and_can_be_given_up(install, smtp_server, closed_port):
    stack = install(EMAIL_URL=smtp_server.url, PORTCHECKS_OPERATOR_EMAILS=on_call.ADDRESS)
    stack.migrate()
    stack.manage("create_team", "acme", "--owner", "owner@acme.test")
    stack.manage("shell", "-c", ADD_CHANNEL % closed_port.port)
    (stack.data_dir / "secret_key").unlink()

    stack.up()
    assert "Wrong key: 1 channel" in stack.log("up")
    assert on_call.lanes_status(stack) == 503
    [mail] = wait_for(lambda: smtp_server.messages[:1], "the operator's mail", 120)
    for words in ("the web server", "beat", "the portchecks-alerts worker", "--give-up-unreadable"):
        assert words in mail.get_content()

    stack.manage("rotate_secrets", "--give-up-unreadable")
    wait_for(lambda: on_call.lanes_status(stack) == 200, "health")
    wait_for(
        lambda: any(each["To"] == "owner@acme.test" for each in smtp_server.messages),
        "the owner's mail",
    )
