import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("inventory", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Channel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=12)),
                ("name", models.CharField(max_length=100)),
                ("encrypted_settings", models.TextField(blank=True)),
                (
                    "scope",
                    models.CharField(
                        choices=[
                            ("everything", "Everything"),
                            ("exposures", "Only ports that must be closed"),
                            ("outages", "Only ports that must be open"),
                        ],
                        default="everything",
                        max_length=10,
                    ),
                ),
                ("tags", models.JSONField(blank=True, default=list)),
                ("delay_minutes", models.PositiveIntegerField(default=0)),
                ("remind_minutes", models.PositiveIntegerField(default=0)),
                ("enabled", models.BooleanField(default=True)),
                ("confirmed", models.BooleanField(default=True)),
                ("last_error", models.TextField(blank=True)),
                ("last_error_at", models.DateTimeField(blank=True, null=True)),
                ("tell_owners_at", models.DateTimeField(blank=True, db_index=True, null=True)),
                (
                    "team",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="channels",
                        to="accounts.team",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Incident",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("outage", "Not open"),
                            ("exposure", "Exposed"),
                            ("uncheckable", "Cannot be checked"),
                            ("unlisted", "Open, and not listed"),
                            ("all_open", "Accepts every port"),
                        ],
                        max_length=12,
                    ),
                ),
                ("server_name", models.CharField(max_length=253, verbose_name="server's name")),
                ("host", models.CharField(max_length=253)),
                ("port", models.PositiveIntegerField()),
                ("label", models.CharField(blank=True, max_length=100)),
                ("expected", models.CharField(max_length=6)),
                ("observed", models.CharField(max_length=8)),
                ("reason", models.CharField(blank=True, max_length=20)),
                ("address", models.CharField(blank=True, max_length=45)),
                ("first_seen_at", models.DateTimeField()),
                ("opened_at", models.DateTimeField(db_index=True)),
                ("acknowledged_at", models.DateTimeField(blank=True, null=True)),
                ("acknowledged_by", models.CharField(blank=True, max_length=254)),
                ("note", models.CharField(blank=True, max_length=500)),
                ("flapping", models.BooleanField(default=False)),
                ("flapped_at", models.DateTimeField(blank=True, null=True)),
                ("is_passing", models.BooleanField(default=False)),
                ("resolved_at", models.DateTimeField(blank=True, null=True)),
                (
                    "resolution",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("recovered", "Recovered"),
                            ("superseded", "Replaced by another incident"),
                            ("expected", "Now expected"),
                            ("paused", "Check paused"),
                            ("deleted", "Check deleted"),
                        ],
                        max_length=10,
                    ),
                ),
                ("observed_at_recovery", models.CharField(blank=True, max_length=8)),
                ("recovered_by_edit", models.BooleanField(default=False)),
                (
                    "port_check",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="incidents",
                        to="inventory.check",
                        verbose_name="check",
                    ),
                ),
                (
                    "server",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="incidents",
                        to="inventory.server",
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="incidents",
                        to="accounts.team",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "event",
                    models.CharField(
                        choices=[
                            ("opened", "Alert"),
                            ("reminder", "Reminder"),
                            ("acknowledged", "Acknowledgement"),
                            ("settled", "End of flapping"),
                            ("resolved", "Recovery"),
                        ],
                        max_length=12,
                    ),
                ),
                ("recipient", models.CharField(max_length=254)),
                ("message_id", models.UUIDField(blank=True, db_index=True, null=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("sent", "Sent"),
                            ("known", "Known already"),
                            ("failed", "Failed"),
                            ("skipped", "Skipped"),
                        ],
                        default="waiting",
                        max_length=7,
                    ),
                ),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("error", models.TextField(blank=True)),
                ("service_down", models.BooleanField(default=False)),
                ("was_held", models.BooleanField(default=False)),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                ("first_attempt_at", models.DateTimeField(blank=True, null=True)),
                ("next_attempt_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("scheduled_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("lease", models.UUIDField(blank=True, null=True)),
                ("blocks_line", models.BooleanField(default=False)),
                ("sent_at", models.DateTimeField(blank=True, db_index=True, null=True)),
                ("remind_at", models.DateTimeField(blank=True, null=True)),
                (
                    "channel",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="deliveries",
                        to="alerts.channel",
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="accounts.team",
                    ),
                ),
                (
                    "incident",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="alerts.incident",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "deliveries",
            },
        ),
        migrations.AddConstraint(
            model_name="channel",
            constraint=models.UniqueConstraint(
                condition=models.Q(("kind", "members")),
                fields=("team",),
                name="one_members_channel",
            ),
        ),
        migrations.AddIndex(
            model_name="incident",
            index=models.Index(fields=["team", "-opened_at"], name="incident_team_newest"),
        ),
        migrations.AddIndex(
            model_name="incident",
            index=models.Index(
                condition=models.Q(("resolved_at", None)), fields=["team"], name="incident_open"
            ),
        ),
        migrations.AddConstraint(
            model_name="incident",
            constraint=models.UniqueConstraint(
                condition=models.Q(("resolved_at", None)),
                fields=("port_check",),
                name="one_open_incident",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("state", "waiting")),
                fields=["next_attempt_at"],
                name="delivery_outbox",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("state", "waiting")),
                fields=["channel", "recipient"],
                name="delivery_line",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("remind_at__isnull", False)),
                fields=["remind_at"],
                name="delivery_remind",
            ),
        ),
    ]
