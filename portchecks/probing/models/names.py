from django.db import models


class ResolvedName(models.Model):
    """A DNS answer until its TTL ends. A server's ports fall to different processes and hosts."""

    pk = models.CompositePrimaryKey("host", "family")
    host = models.CharField(max_length=253)
    family = models.CharField(max_length=4)
    addresses = models.TextField()
    expires_ms = models.BigIntegerField()

    def __str__(self) -> str:
        return self.host
