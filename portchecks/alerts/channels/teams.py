"""A Microsoft Teams workflow with the trigger "When a Teams webhook request is received"."""

from typing import Any

from monitoring.http import Reply, Url
from portchecks.alerts.channels import rendering
from portchecks.alerts.channels.failures import Refused
from portchecks.alerts.channels.kind import Kind, Settings, webhook_url
from portchecks.alerts.channels.message import Message
from portchecks.alerts.channels.pasting import clean_service_url, is_under
from portchecks.alerts.channels.posting import encode, explained, post, try_again, value_in

_TEXT_BYTES = 8000  # With each line's wrapping, well within a message's 28 KB.
_FINAL = {
    "WorkflowNotFound": "The workflow does not exist.",
    "WorkflowTriggerIsNotEnabled": "The workflow is turned off, suspended or deleted.",
    "AuthorizationFailed": "The signature in the workflow's URL is not valid.",
    "DirectApiAuthorizationRequired": "The URL is cut short, or the workflow lets only people who "
    "are signed in trigger it. Set that to Anyone, and copy the URL again.",
}
# A connector of the older kind reports a failure with status 200.
_CONNECTOR_FAILED = b"Microsoft Teams endpoint returned HTTP error"
_PAGES = ("teams.microsoft.com", "teams.cloud.microsoft", "make.powerautomate.com")


def send(settings: Settings, message: Message) -> str:
    lines = rendering.fitted(rendering.lines(message), _TEXT_BYTES).splitlines()
    links = {"Open": message.link, "Acknowledge": message.acknowledge_link}
    card = {
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": [
            _plain(rendering.headline(message), weight="Bolder"),
            *map(_plain, filter(None, lines)),
        ],
        "actions": [
            {"type": "Action.OpenUrl", "title": title, "url": url}
            for title, url in links.items()
            if url
        ],
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    body = encode({"type": "message", "attachments": [attachment]})
    return str(post(settings["url"], body, judge=_judge))


def _plain(text: str, **style: str) -> dict[str, Any]:
    """A TextRun, unlike a TextBlock, reads no Markdown."""
    run = {"type": "TextRun", "text": text, **style}
    return {"type": "RichTextBlock", "spacing": "Small", "inlines": [run]}


def _judge(reply: Reply) -> None:
    if 400 <= reply.status < 500 and (cause := _FINAL.get(value_in(reply, "error", "code"))):
        raise Refused(explained(reply, cause))
    if _CONNECTOR_FAILED in reply.body:
        raise try_again(reply, "But the connector says that Teams did not take the message.")


def _clean_url(text: str) -> str:
    url = clean_service_url(text.replace(r"\u0026", "&"))  # As it stands in a workflow's JSON.
    if is_under(Url.parse(url).host, *_PAGES):
        raise ValueError(
            "This is a link to a channel or to a workflow's page. Enter the URL that the "
            "workflow's trigger shows."
        )
    return url


_HELP = 'Of a workflow with the trigger "When a Teams webhook request is received".'
KIND = Kind("Microsoft Teams", [webhook_url(_clean_url, _HELP)], send)
