import secrets

from django.db import models

from portchecks.accounts.models import Team
from portchecks.inventory.models.server import Server


def unguessable() -> str:
    return secrets.token_urlsafe(18)


class Badge(models.Model):
    """A public picture of one server's or one tag's status."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="badges")
    server = models.ForeignKey(Server, models.CASCADE, null=True, blank=True, related_name="badges")
    tag = models.CharField(max_length=50, blank=True)
    token = models.CharField(max_length=32, unique=True, default=unguessable)

    def __str__(self) -> str:
        return f"for {self.server or f'the tag {self.tag}'}"
