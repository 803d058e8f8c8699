import django.db.models.deletion
from django.db import migrations, models

import portchecks.inventory.models.badge


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Check",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("port", models.PositiveIntegerField()),
                ("label", models.CharField(blank=True, max_length=100)),
                (
                    "expected",
                    models.CharField(
                        choices=[("open", "open"), ("closed", "closed")],
                        default="open",
                        max_length=6,
                    ),
                ),
                (
                    "interval",
                    models.PositiveIntegerField(
                        choices=[
                            (10, "10s"),
                            (30, "30s"),
                            (60, "1m"),
                            (300, "5m"),
                            (600, "10m"),
                            (900, "15m"),
                            (1800, "30m"),
                            (3600, "1h"),
                            (10800, "3h"),
                            (21600, "6h"),
                            (43200, "12h"),
                            (86400, "1d"),
                        ],
                        default=60,
                    ),
                ),
                ("timeout", models.FloatField(default=5)),
                ("confirmations", models.PositiveSmallIntegerField(default=3)),
                ("paused", models.BooleanField(default=False)),
                ("linked", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name="CheckState",
            fields=[
                (
                    "port_check",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="state",
                        serialize=False,
                        to="inventory.check",
                    ),
                ),
                ("revision", models.IntegerField(default=0)),
                ("last_slot_ms", models.BigIntegerField(default=0)),
                ("last_due_ms", models.BigIntegerField(default=0)),
                ("fresh_until_ms", models.BigIntegerField(default=0)),
                ("probed_at_ms", models.BigIntegerField(null=True)),
                ("observed", models.CharField(blank=True, max_length=8)),
                ("reason", models.CharField(blank=True, max_length=20)),
                ("connect_us", models.IntegerField(null=True)),
                ("addresses", models.TextField(blank=True)),
                ("recent", models.BinaryField(default=b"")),
                ("latest", models.CharField(default="pending", max_length=12)),
                ("confirmed", models.CharField(default="pending", max_length=12)),
                ("streak", models.SmallIntegerField(default=0)),
                ("streak_since_ms", models.BigIntegerField(default=0)),
                ("hour", models.IntegerField(default=0)),
                ("probes", models.IntegerField(default=0)),
                ("deviations", models.IntegerField(default=0)),
                ("unknowns", models.IntegerField(default=0)),
                ("missed", models.IntegerField(default=0)),
                ("connects", models.IntegerField(default=0)),
                ("connect_total_us", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Profile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("open_ports", models.JSONField(default=list)),
                ("closed_ports", models.JSONField(default=list)),
                (
                    "interval",
                    models.PositiveIntegerField(
                        choices=[
                            (10, "10s"),
                            (30, "30s"),
                            (60, "1m"),
                            (300, "5m"),
                            (600, "10m"),
                            (900, "15m"),
                            (1800, "30m"),
                            (3600, "1h"),
                            (10800, "3h"),
                            (21600, "6h"),
                            (43200, "12h"),
                            (86400, "1d"),
                        ],
                        default=60,
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="profiles",
                        to="accounts.team",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Server",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=253)),
                ("host", models.CharField(max_length=253)),
                (
                    "family",
                    models.CharField(
                        choices=[
                            ("both", "IPv4 and IPv6"),
                            ("ipv4", "IPv4 only"),
                            ("ipv6", "IPv6 only"),
                        ],
                        default="both",
                        max_length=4,
                        verbose_name="address family",
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "profile",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="servers",
                        to="inventory.profile",
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="servers",
                        to="accounts.team",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="check",
            name="server",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="checks",
                to="inventory.server",
            ),
        ),
        migrations.CreateModel(
            name="Badge",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("tag", models.CharField(blank=True, max_length=50)),
                (
                    "token",
                    models.CharField(
                        default=portchecks.inventory.models.badge.unguessable,
                        max_length=32,
                        unique=True,
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="badges",
                        to="accounts.team",
                    ),
                ),
                (
                    "server",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="badges",
                        to="inventory.server",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="StateChange",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at_ms", models.BigIntegerField(db_index=True)),
                ("verdict", models.CharField(max_length=12)),
                ("observed", models.CharField(max_length=8)),
                ("reason", models.CharField(blank=True, max_length=20)),
                (
                    "port_check",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="changes",
                        to="inventory.check",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Tag",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(db_index=True, max_length=50)),
                (
                    "server",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tags",
                        to="inventory.server",
                    ),
                ),
            ],
            options={
                "ordering": ("name",),
            },
        ),
        migrations.CreateModel(
            name="Window",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("tag", models.CharField(blank=True, max_length=50)),
                ("time_zone", models.CharField(default="UTC", max_length=64)),
                ("first_day", models.DateField()),
                ("at", models.TimeField()),
                ("minutes", models.PositiveIntegerField()),
                (
                    "repeat",
                    models.CharField(
                        choices=[
                            ("once", "once"),
                            ("daily", "daily"),
                            ("weekly", "weekly"),
                            ("monthly", "monthly"),
                        ],
                        default="once",
                        max_length=7,
                    ),
                ),
                ("weekdays", models.JSONField(blank=True, default=list)),
                (
                    "server",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="windows",
                        to="inventory.server",
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="windows",
                        to="accounts.team",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Schedule",
            fields=[
                (
                    "port_check",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="inventory.check",
                    ),
                ),
                ("interval", models.PositiveIntegerField()),
                ("next_slot_ms", models.BigIntegerField()),
                ("extra_due_ms", models.BigIntegerField(null=True)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["interval", "next_slot_ms"], name="schedule_slots"),
                    models.Index(
                        condition=models.Q(("extra_due_ms__isnull", False)),
                        fields=["interval", "extra_due_ms"],
                        name="schedule_extras",
                    ),
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="profile",
            constraint=models.UniqueConstraint(
                fields=("team", "name"), name="one_profile_name_per_team"
            ),
        ),
        migrations.AddConstraint(
            model_name="server",
            constraint=models.UniqueConstraint(fields=("team", "name"), name="one_name_per_team"),
        ),
        migrations.AddConstraint(
            model_name="check",
            constraint=models.UniqueConstraint(
                fields=("server", "port"), name="one_port_per_server"
            ),
        ),
        migrations.AddIndex(
            model_name="statechange",
            index=models.Index(fields=["port_check", "at_ms"], name="change_of_check"),
        ),
        migrations.AddConstraint(
            model_name="tag",
            constraint=models.UniqueConstraint(
                fields=("server", "name"), name="one_tag_per_server"
            ),
        ),
        migrations.AddConstraint(
            model_name="window",
            constraint=models.UniqueConstraint(
                fields=("team", "name"), name="one_window_name_per_team"
            ),
        ),
    ]
