"""What the stored team has set up. It uses every key of the YAML format, and each channel kind."""

from base64 import b64encode

from tests.compatibility.world import (
    DB,
    LISTED,
    PAUSED,
    SHOP,
    SHUT,
    SLOW,
    STEADY,
    WEB_URL,
)

OWNER, VIEWER, OUTSIDER = "owner@acme.test", "viewer@acme.test", "pager@partner.test"
PASSWORD = "four quiet ports"
WEBHOOK_SECRET = "whsec_" + b64encode(b"a secret that is only for tests.").decode()


def checks(address):
    return f"""
version: 1
profiles:
- {{name: Web, open: [{STEADY}], closed: [{SHUT}], interval: 10s}}
servers:
- name: shop
  host: shop.acme.test
  tags: [prod, web]
  profile: Web
  checks:
  - {{port: {SHOP}, interval: 10s, confirmations: 1, label: Café}}
  - {{port: {LISTED}, interval: 1h}}
- name: db
  host: db.acme.test
  family: ipv4
  tags: [prod]
  checks:
  - {{port: {DB}, interval: 10s, confirmations: 1}}
- name: archive
  host: {address}
  profile: Web
  without: [{SHUT}]
  checks:
  - {{port: {STEADY}, interval: 1d}}
  - {{port: {SLOW}, interval: 1d, expected: closed, timeout: 10}}
  - {{port: {PAUSED}, paused: true, label: "=it's, off"}}
maintenance:
- {{name: Patch night, tag: prod, day: '2025-01-04', at: '03:00', time_zone: Europe/Rome,
   minutes: 60, repeat: weekly, weekdays: [sat]}}
- {{name: Move, server: db, day: '2025-02-01', at: '12:00', minutes: 30}}
"""


def channels():
    yield {"kind": "mail", "settings": {"address": OUTSIDER}}
    yield {"kind": "webhook", "settings": {"url": f"{WEB_URL}/hook", "secret": WEBHOOK_SECRET}}
    unused = {
        **{kind: {"url": WEB_URL} for kind in ("slack", "mattermost", "discord", "teams")},
        "telegram": {"server": WEB_URL, "token": "1:test", "chat": "1"},
        "ntfy": {"server": WEB_URL, "topic": "ports", "token": "tk_test"},
        "pagerduty": {"server": WEB_URL, "key": "test" * 8},
    }
    options = {"scope": "outages", "tags": ["web"], "delay_minutes": 5, "remind_minutes": 60}
    for kind, settings in unused.items():
        yield {"kind": kind, "settings": settings, "enabled": False, **options}
