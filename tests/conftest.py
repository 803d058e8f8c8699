import os

import hypothesis
import pytest
from django.db import connections

from portchecks.accounts.models import Membership, Team, User
from tests.support.isolation import POSTGRES
from tests.support.services import Redis, find_program
from tests.support.smtp import SmtpServer

hypothesis.settings.register_profile("repeatable", derandomize=True, deadline=None)
hypothesis.settings.load_profile("repeatable")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") == "true" and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"CI allows no skips. {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request):
    """Under --postgres, start the server. Each xdist worker has its own, or its own SQLite."""
    if POSTGRES in request.config.stash:
        with request.config.stash[POSTGRES]:
            yield
    else:
        yield


@pytest.fixture
def owner(db):
    return User.objects.create_user("owner@acme.test")


@pytest.fixture
def outsider(db):
    return User.objects.create_user("owner@other.test")


@pytest.fixture
def team(owner):
    return _team_of(owner, "acme")


@pytest.fixture
def other_team(outsider):
    return _team_of(outsider, "other")


def _team_of(user, slug):
    team = Team.objects.create(name=slug.title(), slug=slug)
    Membership.objects.create(team=team, user=user)
    return team


@pytest.fixture
def smtp_server():
    with SmtpServer() as server:
        yield server


@pytest.fixture
def redis_url():
    with Redis() as server:
        yield server.url


@pytest.fixture
def page(monkeypatch):
    from playwright.sync_api import sync_playwright

    chromium = find_program("chromium", "chromium-browser", "google-chrome")
    # Playwright keeps an event loop running in this thread. That makes Django refuse queries and
    # breaks asyncio.run, so the browser lasts for one test only.
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium,
            args=[
                "--disable-background-networking",
                "--no-proxy-server",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
            ],
        )
        yield browser.new_page()
        browser.close()
        connections.close_all()
