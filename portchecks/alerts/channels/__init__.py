"""The kinds of channel, a module each."""

from portchecks.alerts.channels import (
    discord,
    mail,
    mattermost,
    ntfy,
    pagerduty,
    slack,
    teams,
    telegram,
    webhook,
)
from portchecks.alerts.channels.kind import Kind

KINDS: dict[str, Kind] = {
    "members": mail.MEMBERS,
    "mail": mail.ADDRESS,
    "webhook": webhook.KIND,
    "slack": slack.KIND,
    "mattermost": mattermost.KIND,
    "discord": discord.KIND,
    "teams": teams.KIND,
    "telegram": telegram.KIND,
    "ntfy": ntfy.KIND,
    "pagerduty": pagerduty.KIND,
}
