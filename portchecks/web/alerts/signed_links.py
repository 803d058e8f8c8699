"""The pages behind links in messages. Mail scanners open links, so only a POST changes anything."""

from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt

from portchecks.accounts import audit
from portchecks.accounts.models import ActorKind
from portchecks.alerts import channel_writes, links
from portchecks.alerts.delivery.recipients import reason_to_skip
from portchecks.alerts.incidents import acknowledging
from portchecks.alerts.models import Delivery, Incident
from portchecks.web.alerts.incidents import NoteForm
from portchecks.web.forms import submitted, writing

_INCIDENTS_SHOWN = 20


@login_not_required
@never_cache
def acknowledge(request: HttpRequest, token: str) -> HttpResponse:
    message_id = links.message_id_in(token)
    rows = Delivery.objects.filter(message_id=message_id) if message_id else Delivery.objects.none()
    first = rows.select_related("team", "channel").first()
    if not first or not first.channel or reason_to_skip(first.channel, first.recipient):
        raise Http404
    incidents, form = Incident.objects.filter(deliveries__in=rows), NoteForm(submitted(request))
    if form.is_valid():
        with writing(form), audit.acting_as(audit.Actor(ActorKind.LINK, first.recipient)):
            acknowledging.acknowledge(first.team, incidents, form.cleaned_data["note"])
    waiting = incidents.filter(resolved_at=None, acknowledged_at=None).distinct().order_by("pk")
    context = {"form": form, "waiting": waiting[:_INCIDENTS_SHOWN], "count": waiting.count()}
    return render(request, "alerts/acknowledge.html", context)


@login_not_required
@never_cache
@csrf_exempt  # The link is the proof. Mail programs post to it for one-click unsubscribing.
def subscription(request: HttpRequest, token: str) -> HttpResponse:
    if not (channel := links.channel_in(token)):
        raise Http404
    address = channel.settings["address"]
    if request.method == "POST":
        with audit.acting_as(audit.Actor(ActorKind.LINK, address)):
            channel_writes.set_subscribed(channel, "subscribe" in request.POST)
        channel.refresh_from_db()
    return render(request, "alerts/subscription.html", {"channel": channel, "address": address})
