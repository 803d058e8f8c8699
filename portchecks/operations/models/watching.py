from django.db import models


class BeatHeartbeat(models.Model):
    """Beat's last attempt to send to a lane."""

    queue = models.CharField(max_length=32, primary_key=True)
    at_ms = models.BigIntegerField()
    messages = models.IntegerField(null=True)  # What the broker already held for the lane.
    error = models.CharField(max_length=300, blank=True)

    class Meta:
        db_table = "operations_pulse"

    def __str__(self) -> str:
        return self.queue


class Alarm(models.Model):
    """What the watchdog last found on a lane, and what operators were last told of it."""

    queue = models.CharField(max_length=32, primary_key=True)
    healthy = models.BooleanField(default=True)
    since_ms = models.BigIntegerField(default=0)
    told_healthy = models.BooleanField(default=True)

    def __str__(self) -> str:
        return self.queue


class WatchdogState(models.Model):
    """Lets one of several watchdogs do each round. There is one row."""

    next_round_ms = models.BigIntegerField(default=0)
    heartbeat_ms = models.BigIntegerField(default=0)

    class Meta:
        db_table = "operations_watch"

    def __str__(self) -> str:
        return "The watchdog's turn"


class LaneSample(models.Model):
    """A lane in one minute, counted from the epoch, for the operators' charts."""

    pk = models.CompositePrimaryKey("minute", "queue")
    minute = models.IntegerField()
    queue = models.CharField(max_length=32)
    healthy = models.BooleanField()
    waiting = models.IntegerField()
    arrivals_per_second = models.FloatField()
    completions_per_second = models.FloatField()
    lateness_p99_ms = models.IntegerField(null=True)
    memory_mb = models.IntegerField()

    def __str__(self) -> str:
        return f"{self.queue} in minute {self.minute}"
