import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import portchecks.sweeps.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("inventory", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Grant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "network",
                    models.CharField(
                        help_text="Such as 203.0.113.0/24",
                        max_length=49,
                        validators=[portchecks.sweeps.models.validate_network],
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="grants",
                        to="accounts.team",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Routine",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "every_days",
                    models.PositiveSmallIntegerField(choices=[(1, "Daily"), (7, "Weekly")]),
                ),
                ("ports", models.CharField(default="common", max_length=500)),
                ("next_at", models.DateTimeField(db_index=True)),
                (
                    "server",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="routine",
                        to="inventory.server",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Sweep",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("host", models.CharField(max_length=253)),
                ("ports", models.TextField()),
                (
                    "purpose",
                    models.CharField(
                        choices=[
                            ("watch", "Watch"),
                            ("discover", "Discover"),
                            ("recheck", "Recheck"),
                        ],
                        default="watch",
                        max_length=8,
                    ),
                ),
                ("needs_proof", models.BooleanField(default=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(db_index=True, null=True)),
                ("problem", models.TextField(blank=True)),
                ("addresses", models.JSONField(default=list)),
                ("port_count", models.IntegerField()),
                ("position", models.IntegerField(default=0)),
                ("rate", models.FloatField(default=0)),
                ("attempts", models.SmallIntegerField(default=0)),
                ("turn_ms", models.BigIntegerField(default=0)),
                ("held_address", models.CharField(max_length=300, null=True, unique=True)),
                ("found", models.JSONField(default=dict)),
                ("accepts_everything", models.JSONField(default=list)),
                ("skipped", models.JSONField(default=list)),
                ("opened", models.JSONField(default=list)),
                ("shut", models.JSONField(default=list)),
                (
                    "server",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sweeps",
                        to="inventory.server",
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sweeps",
                        to="accounts.team",
                    ),
                ),
            ],
        ),
    ]
