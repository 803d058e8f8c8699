import pytest
from playwright.sync_api import expect

from portchecks.accounts.links import first_operator_link
from portchecks.inventory.models import Check


@pytest.fixture
def browser(transactional_db, live_server, page, settings):
    """A newcomer on a phone, who has followed the first link."""
    settings.PORTCHECKS_BASE_URL = live_server.url
    page.set_viewport_size({"width": 375, "height": 700})
    page.clock.install()
    page.goto(first_operator_link())
    page.get_by_label("Email").fill("operator@example.test")
    page.get_by_label("Password").fill("four quiet ports")
    page.get_by_label("Team name").fill("Acme")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Add your first server").wait_for()
    return page


def test_a_newcomer_adds_a_server_and_sees_results_arrive(browser, probed):
    complaints = []
    browser.on("console", lambda message: complaints.append(message.text))
    browser.on("pageerror", lambda error: complaints.append(str(error)))
    browser.get_by_role("link", name="Add your first server").click()
    browser.get_by_label("Host").fill("127.0.0.1:8443")
    browser.get_by_label("Ports that must be closed").fill("3306")
    browser.keyboard.press("Enter")
    expect(browser.locator("#port-8443")).to_contain_text("Pending")
    browser.wait_for_load_state()

    pause = browser.get_by_role("button", name="Pause port 3306")
    pause.focus()
    probed(Check.objects.get(port=8443))
    expect(browser.locator("#port-8443")).to_contain_text("OK")
    expect(pause).to_be_focused()
    browser.keyboard.press("Enter")
    expect(browser.locator("#port-3306")).to_contain_text("Paused")

    assert browser.evaluate("document.documentElement.scrollWidth") == 375
    assert complaints == []


def test_an_open_page_admits_a_lost_connection_and_a_lost_session(browser):
    browser.wait_for_load_state()
    warning = browser.get_by_text("may be out of date")
    browser.context.set_offline(True)
    browser.clock.run_for(5000)
    expect(warning).to_be_visible()

    browser.context.set_offline(False)
    browser.clock.run_for(5000)
    expect(warning).to_be_hidden()

    browser.context.clear_cookies()
    browser.clock.run_for(5000)
    expect(browser).to_have_title("Sign in · Portchecks")
