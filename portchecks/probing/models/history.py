from django.db import models

from portchecks.accounts.models import Team


class Summary(models.Model):
    """What one check's probes came to in one hour or one UTC day, counted from the epoch.

    The key starts with the period, so that writing and pruning touch only the ends of the index.
    There is no foreign key, which would need a second index: a deleted check's rows age out.
    """

    pk = models.CompositePrimaryKey("period", "port_check_id")
    port_check_id = models.BigIntegerField()
    connect_total_us = models.BigIntegerField()
    period = models.IntegerField()
    probes = models.IntegerField()
    deviations = models.IntegerField()
    unknowns = models.IntegerField()
    missed = models.IntegerField()
    connects = models.IntegerField()

    class Meta:
        abstract = True


class HourlySummary(Summary):
    def __str__(self) -> str:
        return f"Check {self.port_check_id} in hour {self.period}"


class DailySummary(Summary):
    def __str__(self) -> str:
        return f"Check {self.port_check_id} on day {self.period}"


class RollupCursor(models.Model):
    """How far hours have been rolled up into days. There is one row."""

    day = models.IntegerField()
    after_check_id = models.BigIntegerField(default=0)

    class Meta:
        db_table = "probing_summingcursor"

    def __str__(self) -> str:
        return f"Day {self.day}, after check {self.after_check_id}"


class Punctuality(models.Model):
    """How many of a team's slots in one hour fell into one `monitoring.lateness` bucket."""

    MISSED = -1

    pk = models.CompositePrimaryKey("team_id", "hour", "bucket_ms")
    team = models.ForeignKey(Team, models.CASCADE, db_index=False, db_constraint=False)
    hour = models.IntegerField(db_index=True)
    bucket_ms = models.IntegerField()
    slots = models.BigIntegerField()

    def __str__(self) -> str:
        return f"Team {self.team_id} in hour {self.hour}"
