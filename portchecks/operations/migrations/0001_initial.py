import uuid

from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Alarm",
            fields=[
                ("queue", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("healthy", models.BooleanField(default=True)),
                ("since_ms", models.BigIntegerField(default=0)),
                ("told_healthy", models.BooleanField(default=True)),
            ],
        ),
        migrations.CreateModel(
            name="Failure",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("at_ms", models.BigIntegerField(db_index=True)),
                ("queue", models.CharField(max_length=32, verbose_name="lane")),
                ("task", models.CharField(blank=True, max_length=200)),
                ("subject", models.CharField(blank=True, max_length=200, verbose_name="worked on")),
                ("ran_ms", models.BigIntegerField(null=True)),
                (
                    "cause",
                    models.CharField(
                        choices=[
                            ("soft_limit", "soft time limit"),
                            ("hard_limit", "hard time limit"),
                            ("memory_recycle", "memory recycle"),
                            ("oom", "kernel out-of-memory kill"),
                            ("signal", "signal"),
                            ("exit", "process exit"),
                            ("worker_lost", "death of the whole worker"),
                            ("expired", "expiry"),
                            ("exception", "exception"),
                        ],
                        max_length=16,
                    ),
                ),
                ("summary", models.CharField(blank=True, max_length=300)),
                ("detail", models.TextField(blank=True)),
                ("count", models.IntegerField(default=1)),
                ("worker", models.CharField(max_length=200)),
                ("pid", models.IntegerField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="LaneSample",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "minute",
                        "queue",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("minute", models.IntegerField()),
                ("queue", models.CharField(max_length=32)),
                ("healthy", models.BooleanField()),
                ("waiting", models.IntegerField()),
                ("arrivals_per_second", models.FloatField()),
                ("completions_per_second", models.FloatField()),
                ("lateness_p99_ms", models.IntegerField(null=True)),
                ("memory_mb", models.IntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Pulse",
            fields=[
                ("queue", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("at_ms", models.BigIntegerField()),
                ("messages", models.IntegerField(null=True)),
                ("error", models.CharField(blank=True, max_length=300)),
            ],
        ),
        migrations.CreateModel(
            name="Watch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("next_round_ms", models.BigIntegerField(default=0)),
                ("heartbeat_ms", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("queue", models.CharField(max_length=32)),
                ("name", models.CharField(max_length=200)),
                ("host", models.CharField(max_length=255)),
                ("pid", models.IntegerField()),
                ("started_ms", models.BigIntegerField()),
                ("seen_ms", models.BigIntegerField()),
                ("ended_ms", models.BigIntegerField(null=True)),
                (
                    "ending",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("stopped", "was stopped"),
                            ("crashed", "crashed"),
                            ("killed", "was killed"),
                            ("oom", "was killed by the kernel for lack of memory"),
                            ("vanished", "vanished"),
                        ],
                        max_length=8,
                    ),
                ),
                ("missed_round", models.BooleanField(default=False)),
                ("concurrency", models.IntegerField(default=0)),
                ("memory_bytes", models.BigIntegerField(null=True)),
                ("child_restarts", models.IntegerField(default=0)),
                ("tasks_finished", models.BigIntegerField(default=0)),
                ("tasks_failed", models.BigIntegerField(default=0)),
                ("last_finished_ms", models.BigIntegerField(null=True)),
                ("running", models.JSONField(default=list)),
            ],
            options={
                "indexes": [models.Index(fields=["queue", "seen_ms"], name="worker_seen")],
            },
        ),
    ]
