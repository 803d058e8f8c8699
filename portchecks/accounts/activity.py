"""Tells open pages, through the database, that their team has changed."""

import secrets

from django.db import transaction

from portchecks.accounts.models import Activity


def touch(*team_ids: int) -> None:
    """Stamped after the commit, so that a long transaction never holds the row."""

    def stamp() -> None:
        Activity.objects.bulk_create(
            [Activity(team_id=team_id, stamp=secrets.randbits(52)) for team_id in sorted(team_ids)],
            update_conflicts=True,
            unique_fields=["team"],
            update_fields=["stamp"],
        )

    if team_ids:
        transaction.on_commit(stamp, robust=True)
