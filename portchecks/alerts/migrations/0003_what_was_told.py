from django.db import migrations
from django.db.models import Exists, OuterRef, Q


def note_what_was_told(apps, schema_editor):
    """A notice for each alert that arrived, and whose end has not."""
    database = schema_editor.connection.alias
    Notice = apps.get_model("alerts", "Notice")
    deliveries = apps.get_model("alerts", "Delivery").objects.using(database).exclude(channel=None)
    later = deliveries.filter(
        incident=OuterRef("incident"), channel=OuterRef("channel"), recipient=OuterRef("recipient")
    )
    waiting = later.filter(state="waiting")
    reminders = later.filter(event="reminder", state="sent").order_by("-sent_at")
    alerts = (
        deliveries.filter(event="opened", state__in=["sent", "known"])
        .exclude(message_id=None)
        .filter(Q(incident__resolved_at=None) | Exists(waiting.filter(event="resolved")))
        .annotate(
            reminded_at=reminders.values("sent_at")[:1],
            settling_waits=Exists(waiting.filter(event="settled")),
            acknowledgement_waits=Exists(waiting.filter(event="acknowledged")),
        )
        .select_related("incident", "channel")
    )
    notices = {}
    for alert in alerts.order_by("incident", "pk").iterator():
        incident = alert.incident
        member = alert.recipient if alert.channel.kind == "members" else ""
        subject = ("check", incident.port_check_id) if incident.port_check_id else incident.pk
        notices[alert.channel_id, member, subject] = Notice(
            channel_id=alert.channel_id,
            member=member,
            incident_id=incident.pk,
            threads={str(incident.pk): alert.message_id.hex},
            told_at=alert.reminded_at or alert.sent_at or alert.created_at,
            flapping=bool(incident.flapped_at) or alert.settling_waits,
            acknowledged=bool(incident.acknowledged_at) and not alert.acknowledgement_waits,
        )
    Notice.objects.using(database).bulk_create(notices.values(), batch_size=1000)

    held = deliveries.filter(state="waiting", was_held=True, attempts=0)
    held.filter(channel__delay_minutes=0).update(hold="maintenance")
    held.filter(channel__delay_minutes__gt=0).update(hold="delay")


class Migration(migrations.Migration):
    dependencies = [("alerts", "0002_notices")]

    operations = [migrations.RunPython(note_what_was_told, migrations.RunPython.noop)]
