import pytest
from django.urls import reverse

from monitoring.clock import now_ms
from portchecks.operations.models import Alarm, Failure, LaneSample
from portchecks.probing.models import Punctuality
from portchecks.web.charts import line_chart


def test_lanes_with_no_worker_are_a_503(client, db):
    response = client.get("/healthz/lanes", headers={"Host": "10.0.0.1"})
    assert (response.status_code, response.text.count("unhealthy")) == (503, 3)


@pytest.mark.parametrize(("token", "status"), [("right", 200), ("wrong", 401), ("", 401)])
def test_metrics_need_the_token(client, db, settings, token, status):
    settings.PORTCHECKS_METRICS_TOKEN = "right"
    response = client.get("/metrics", headers={"Authorization": f"Bearer {token}"})
    assert response.status_code == status
    assert ("portchecks_lane_healthy" in response.text) == (status == 200)


def test_the_operators_page(member, owner):
    assert member.get("/operations/").status_code == 403
    owner.is_staff = True
    owner.save()
    Failure.objects.create(at_ms=now_ms() - 7_200_000, cause="exception", summary="<b>Boom</b>")
    LaneSample.objects.create(
        minute=now_ms() // 60_000,
        queue="portchecks",
        healthy=True,
        waiting=4321,
        arrivals_per_second=1,
        completions_per_second=1,
        memory_mb=1,
    )
    page = member.get("/operations/").text
    assert "No consumer" in page
    assert "Waiting: at most 4,321 probes" in page
    assert "Boom" not in page
    assert "&lt;b&gt;Boom" in member.get("/operations/?hours=24").text


@pytest.mark.parametrize("headers", [{}, {"HX-Request": "true"}])
def test_customers_see_a_banner(member, headers):
    url = reverse("servers", args=["acme"])
    assert "running behind" not in member.get(url, headers=headers).text
    Alarm.objects.create(queue="portchecks-alerts", healthy=False)
    assert "Alerts may be late" in member.get(url, headers=headers).text


def test_a_team_sees_its_own_punctuality(member, team, other_team):
    hour = now_ms() // 3_600_000
    for whose, ago, bucket_ms, slots in (
        (team, 0, 5, 995),
        (team, 0, 2500, 5),
        (team, 100, Punctuality.MISSED, 1000),
        (other_team, 0, 60_000, 777),
    ):
        Punctuality.objects.create(team=whose, hour=hour - ago, bucket_ms=bucket_ms, slots=slots)
    page = member.get(reverse("punctuality", args=["acme"])).text
    assert all(figure in page for figure in ("99.50%", "49.75%", ">5 ms"))


def test_a_chart_leaves_gaps_open():
    chart = line_chart("", "", (None, None), {"": [10, 20, None, 0]})
    assert chart.lines[0].path == "M0.0 50.0H250.0V0.0H500.0M750.0 100.0H1000.0"
