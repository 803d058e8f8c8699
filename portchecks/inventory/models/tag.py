from typing import Self

from django.db import models

from portchecks.accounts.models import Team
from portchecks.inventory.models.server import Server

MAX_TAG_LENGTH = 50
MAX_TAGS_PER_SERVER = 20


class TagQuerySet(models.QuerySet["Tag"]):
    def of(self, team: Team) -> Self:
        return self.filter(server__team=team)

    def names(self) -> list[str]:
        return list(self.order_by("name").values_list("name", flat=True).distinct())


class Tag(models.Model):
    """One word on one server. A team's tags are those that its servers bear."""

    server = models.ForeignKey(Server, models.CASCADE, related_name="tags", db_index=False)
    name = models.CharField(max_length=MAX_TAG_LENGTH, db_index=True)

    objects = TagQuerySet.as_manager()

    class Meta:
        ordering = ("name",)
        constraints = (
            models.UniqueConstraint(fields=("server", "name"), name="one_tag_per_server"),
        )

    def __str__(self) -> str:
        return self.name
