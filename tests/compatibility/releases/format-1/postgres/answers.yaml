audit trail: [The command line created team acme, The command line imported 8 checks, The command line added profile Web, The command line regrouped 3 servers, The command line added window Patch night,
  The command line added window Move, The command line added token From the command line, The command line added token Dashboard, owner@acme.test invited member new@acme.test, From the command line added
    channel Mail, From the command line asked to confirm address pager@partner.test, From the command line added channel Webhook, From the command line added channel Slack, From the command line added channel
    Mattermost, From the command line added channel Discord, From the command line added channel Microsoft Teams, From the command line added channel Telegram, From the command line added channel ntfy,
  From the command line added channel PagerDuty, From the command line added badge for shop, pager@partner.test confirmed channel Mail, The command line swept server shop, From the command line acknowledged
    1 incident, From the command line swept server shop]
badges:
  next: null
  previous: null
  results:
  - {id: 1, server: 1, tag: '', url: 'http://ports.acme.test/badges/ABOE2nPFgrcvLmjXwG21WiQs.svg'}
channel settings:
  Discord: {url: 'http://hooks.acme.test:29100'}
  Mail: {address: pager@partner.test}
  Mattermost: {url: 'http://hooks.acme.test:29100'}
  Microsoft Teams: {url: 'http://hooks.acme.test:29100'}
  PagerDuty: {key: testtesttesttesttesttesttesttest, server: 'http://hooks.acme.test:29100'}
  Slack: {url: 'http://hooks.acme.test:29100'}
  Team members: {}
  Telegram: {chat: '1', server: 'http://hooks.acme.test:29100', token: '1:test'}
  Webhook: {secret: whsec_YSBzZWNyZXQgdGhhdCBpcyBvbmx5IGZvciB0ZXN0cy4=, url: 'http://hooks.acme.test:29100/hook'}
  ntfy: {server: 'http://hooks.acme.test:29100', token: tk_test, topic: ports}
channels:
  next: null
  previous: null
  results:
  - confirmed: true
    delay_minutes: 0
    enabled: true
    id: 1
    kind: members
    last_error: 'Cannot use the mail server: [Errno 111] Connection refused'
    last_error_at: '2025-03-05T00:10:50.709984Z'
    name: Team members
    remind_minutes: 0
    scope: everything
    settings: {}
    tags: []
  - confirmed: true
    delay_minutes: 0
    enabled: true
    id: 2
    kind: mail
    last_error: 'Cannot use the mail server: [Errno 111] Connection refused'
    last_error_at: '2025-03-05T00:10:51.249879Z'
    name: Mail
    remind_minutes: 0
    scope: everything
    settings: {address: pager@partner.test}
    tags: []
  - confirmed: true
    delay_minutes: 0
    enabled: true
    id: 3
    kind: webhook
    last_error: HTTP 503 Service Unavailable
    last_error_at: '2025-03-05T00:10:47.589196Z'
    name: Webhook
    remind_minutes: 0
    scope: everything
    settings: {secret: ••••••••, url: ••••••••}
    tags: []
  - confirmed: true
    delay_minutes: 5
    enabled: false
    id: 4
    kind: slack
    last_error: ''
    last_error_at: null
    name: Slack
    remind_minutes: 60
    scope: outages
    settings: {url: ••••••••}
    tags: [web]
  - confirmed: true
    delay_minutes: 5
    enabled: false
    id: 5
    kind: mattermost
    last_error: ''
    last_error_at: null
    name: Mattermost
    remind_minutes: 60
    scope: outages
    settings: {url: ••••••••}
    tags: [web]
  - confirmed: true
    delay_minutes: 5
    enabled: false
    id: 6
    kind: discord
    last_error: ''
    last_error_at: null
    name: Discord
    remind_minutes: 60
    scope: outages
    settings: {url: ••••••••}
    tags: [web]
  - confirmed: true
    delay_minutes: 5
    enabled: false
    id: 7
    kind: teams
    last_error: ''
    last_error_at: null
    name: Microsoft Teams
    remind_minutes: 60
    scope: outages
    settings: {url: ••••••••}
    tags: [web]
  - confirmed: true
    delay_minutes: 5
    enabled: false
    id: 8
    kind: telegram
    last_error: ''
    last_error_at: null
    name: Telegram
    remind_minutes: 60
    scope: outages
    settings: {chat: '1', server: 'http://hooks.acme.test:29100', token: ••••••••}
    tags: [web]
  - confirmed: true
    delay_minutes: 5
    enabled: false
    id: 9
    kind: ntfy
    last_error: ''
    last_error_at: null
    name: ntfy
    remind_minutes: 60
    scope: outages
    settings: {server: 'http://hooks.acme.test:29100', token: ••••••••, topic: ••••••••}
    tags: [web]
  - confirmed: true
    delay_minutes: 5
    enabled: false
    id: 10
    kind: pagerduty
    last_error: ''
    last_error_at: null
    name: PagerDuty
    remind_minutes: 60
    scope: outages
    settings: {key: ••••••••, server: 'http://hooks.acme.test:29100'}
    tags: [web]
checks:
  next: null
  previous: null
  results:
  - addresses:
    - {address: 127.77.0.1, observed: closed, reason: refused}
    confirmations: 1
    connect_ms: null
    expected: open
    follows_profile: false
    id: 1
    interval: 10s
    label: Café
    observed: closed
    paused: false
    port: 29101
    probed_at: '2025-03-05T00:10:46.151000Z'
    reason: refused
    server: 1
    status: deviating
    timeout: 5.0
  - addresses:
    - {address: 127.77.0.1, observed: open, reason: ''}
    confirmations: 3
    connect_ms: 0.174
    expected: open
    follows_profile: false
    id: 2
    interval: 1h
    label: ''
    observed: open
    paused: false
    port: 29138
    probed_at: '2025-03-05T00:10:13.347000Z'
    reason: ''
    server: 1
    status: ok
    timeout: 5.0
  - addresses:
    - {address: 127.77.0.1, observed: open, reason: ''}
    confirmations: 3
    connect_ms: 0.205
    expected: open
    follows_profile: true
    id: 3
    interval: 10s
    label: ''
    observed: open
    paused: false
    port: 29103
    probed_at: '2025-03-05T00:10:48.501000Z'
    reason: ''
    server: 1
    status: ok
    timeout: 5.0
  - addresses:
    - {address: 127.77.0.1, observed: closed, reason: refused}
    confirmations: 3
    connect_ms: null
    expected: closed
    follows_profile: true
    id: 4
    interval: 10s
    label: ''
    observed: closed
    paused: false
    port: 29104
    probed_at: '2025-03-05T00:10:44.701000Z'
    reason: refused
    server: 1
    status: ok
    timeout: 5.0
  - addresses:
    - {address: 127.77.0.1, observed: closed, reason: refused}
    confirmations: 1
    connect_ms: null
    expected: open
    follows_profile: false
    id: 5
    interval: 10s
    label: ''
    observed: closed
    paused: false
    port: 29102
    probed_at: '2025-03-05T00:10:50.901000Z'
    reason: refused
    server: 2
    status: deviating
    timeout: 5.0
  - addresses:
    - {address: 127.77.0.1, observed: open, reason: ''}
    confirmations: 3
    connect_ms: 0.175
    expected: open
    follows_profile: false
    id: 6
    interval: 1d
    label: ''
    observed: open
    paused: false
    port: 29103
    probed_at: '2025-03-05T00:10:53.327000Z'
    reason: ''
    server: 3
    status: ok
    timeout: 5.0
  - addresses:
    - {address: 127.77.0.1, observed: closed, reason: refused}
    confirmations: 3
    connect_ms: null
    expected: closed
    follows_profile: false
    id: 7
    interval: 1d
    label: ''
    observed: closed
    paused: false
    port: 29105
    probed_at: '2025-03-04T23:40:19.694000Z'
    reason: refused
    server: 3
    status: ok
    timeout: 10.0
  - addresses: []
    confirmations: 3
    connect_ms: null
    expected: open
    follows_profile: false
    id: 8
    interval: 1m
    label: =it's, off
    observed: null
    paused: true
    port: 29106
    probed_at: null
    reason: ''
    server: 3
    status: paused
    timeout: 5.0
checks/1/history/?period=day:
  connect_ms: [null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, 0.27125, 0.434]
  end: '2025-03-05T01:00:00Z'
  last_results:
  - {at: '2025-03-05T00:10:46Z', connect_ms: null, observed: closed, verdict: deviating}
  - {at: '2025-03-05T00:10:36Z', connect_ms: null, observed: closed, verdict: deviating}
  - {at: '2025-03-05T00:10:26Z', connect_ms: null, observed: closed, verdict: deviating}
  - {at: '2025-03-05T00:10:16Z', connect_ms: null, observed: closed, verdict: deviating}
  - {at: '2025-03-05T00:10:08Z', connect_ms: null, observed: closed, verdict: deviating}
  - {at: '2025-03-05T00:10:03Z', connect_ms: 0.43408203125, observed: open, verdict: ok}
  - {at: '2025-03-04T23:40:46Z', connect_ms: 0.22802734375, observed: open, verdict: ok}
  - {at: '2025-03-04T23:40:36Z', connect_ms: 0.343017578125, observed: open, verdict: ok}
  - {at: '2025-03-04T23:40:26Z', connect_ms: 0.366943359375, observed: open, verdict: ok}
  - {at: '2025-03-04T23:40:16Z', connect_ms: 0.14697265625, observed: open, verdict: ok}
  percent: {deviating: 2.54, missed: 92.09, ok: 5.37, unknown: 0.0}
  start: '2025-03-04T01:00:00Z'
  states:
  - {end: '2025-03-04T23:41:55Z', start: '2025-03-04T23:40:16.151000Z', state: ok}
  - {end: '2025-03-05T00:10:08.351000Z', start: '2025-03-04T23:41:55Z', state: missed}
  - {end: '2025-03-05T00:10:55Z', start: '2025-03-05T00:10:08.351000Z', state: deviating}
checks/1/history/?period=month:
  connect_ms: [null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, 0.27125, 0.434]
  end: '2025-03-06T00:00:00Z'
  last_results:
  - {at: '2025-03-05T00:10:46Z', connect_ms: null, observed: closed, verdict: deviating}
  - {at: '2025-03-05T00:10:36Z', connect_ms: null, observed: closed, verdict: deviating}
  - {at: '2025-03-05T00:10:26Z', connect_ms: null, observed: closed, verdict: deviating}
  - {at: '2025-03-05T00:10:16Z', connect_ms: null, observed: closed, verdict: deviating}
  - {at: '2025-03-05T00:10:08Z', connect_ms: null, observed: closed, verdict: deviating}
  - {at: '2025-03-05T00:10:03Z', connect_ms: 0.43408203125, observed: open, verdict: ok}
  - {at: '2025-03-04T23:40:46Z', connect_ms: 0.22802734375, observed: open, verdict: ok}
  - {at: '2025-03-04T23:40:36Z', connect_ms: 0.343017578125, observed: open, verdict: ok}
  - {at: '2025-03-04T23:40:26Z', connect_ms: 0.366943359375, observed: open, verdict: ok}
  - {at: '2025-03-04T23:40:16Z', connect_ms: 0.14697265625, observed: open, verdict: ok}
  percent: {deviating: 2.54, missed: 92.09, ok: 5.37, unknown: 0.0}
  start: '2025-02-04T00:00:00Z'
  states:
  - {end: '2025-03-04T23:41:55Z', start: '2025-03-04T23:40:16.151000Z', state: ok}
  - {end: '2025-03-05T00:10:08.351000Z', start: '2025-03-04T23:41:55Z', state: missed}
  - {end: '2025-03-05T00:10:55Z', start: '2025-03-05T00:10:08.351000Z', state: deviating}
checks/2/history/?period=day:
  connect_ms: [null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, 0.231, 0.174]
  end: '2025-03-05T01:00:00Z'
  last_results:
  - {at: '2025-03-05T00:10:13Z', connect_ms: 0.1739501953125, observed: open, verdict: ok}
  - {at: '2025-03-04T23:40:16Z', connect_ms: 0.23095703125, observed: open, verdict: ok}
  percent: {deviating: 0.0, missed: 0.0, ok: 100.0, unknown: 0.0}
  start: '2025-03-04T01:00:00Z'
  states:
  - {end: '2025-03-05T00:10:55Z', start: '2025-03-04T23:40:16.094000Z', state: ok}
checks/2/history/?period=month:
  connect_ms: [null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, 0.231, 0.174]
  end: '2025-03-06T00:00:00Z'
  last_results:
  - {at: '2025-03-05T00:10:13Z', connect_ms: 0.1739501953125, observed: open, verdict: ok}
  - {at: '2025-03-04T23:40:16Z', connect_ms: 0.23095703125, observed: open, verdict: ok}
  percent: {deviating: 0.0, missed: 0.0, ok: 100.0, unknown: 0.0}
  start: '2025-02-04T00:00:00Z'
  states:
  - {end: '2025-03-05T00:10:55Z', start: '2025-03-04T23:40:16.094000Z', state: ok}
checks/3/history/?period=day:
  connect_ms: [null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, 0.275, 0.392]
  end: '2025-03-05T01:00:00Z'
  last_results:
  - {at: '2025-03-05T00:10:48Z', connect_ms: 0.2049560546875, observed: open, verdict: ok}
  - {at: '2025-03-05T00:10:38Z', connect_ms: 0.339111328125, observed: open, verdict: ok}
  - {at: '2025-03-05T00:10:28Z', connect_ms: 1.369140625, observed: open, verdict: ok}
  - {at: '2025-03-05T00:10:18Z', connect_ms: 0.20703125, observed: open, verdict: ok}
  - {at: '2025-03-05T00:10:13Z', connect_ms: 0.2430419921875, observed: open, verdict: ok}
  - {at: '2025-03-05T00:10:08Z', connect_ms: 0.1800537109375, observed: open, verdict: ok}
  - {at: '2025-03-05T00:10:03Z', connect_ms: 0.2010498046875, observed: open, verdict: ok}
  - {at: '2025-03-04T23:40:38Z', connect_ms: 0.1739501953125, observed: open, verdict: ok}
  - {at: '2025-03-04T23:40:28Z', connect_ms: 0.2110595703125, observed: open, verdict: ok}
  - {at: '2025-03-04T23:40:18Z', connect_ms: 0.2939453125, observed: open, verdict: ok}
  - {at: '2025-03-04T23:40:13Z', connect_ms: 0.4208984375, observed: open, verdict: ok}
  percent: {deviating: 0.0, missed: 95.02, ok: 4.98, unknown: 0.0}
  start: '2025-03-04T01:00:00Z'
  states:
  - {end: '2025-03-04T23:41:45Z', start: '2025-03-04T23:40:13.231000Z', state: ok}
  - {end: '2025-03-05T00:10:55Z', start: '2025-03-04T23:41:45Z', state: missed}
checks/3/history/?period=month:
  connect_ms: [null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, 0.275, 0.392]
  end: '2025-03-06T00:00:00Z'
  last_results:
  - {at: '2025-03-05T00:10:48Z', connect_ms: 0.2049560546875, observed: open, verdict: ok}
  - {at: '2025-03-05T00:10:38Z', connect_ms: 0.339111328125, observed: open, verdict: ok}
  - {at: '2025-03-05T00:10:28Z', connect_ms: 1.369140625, observed: open, verdict: ok}
  - {at: '2025-03-05T00:10:18Z', connect_ms: 0.20703125, observed: open, verdict: ok}
  - {at: '2025-03-05T00:10:13Z', connect_ms: 0.2430419921875, observed: open, verdict: ok}
  - {at: '2025-03-05T00:10:08Z', connect_ms: 0.1800537109375, observed: open, verdict: ok}
  - {at: '2025-03-05T00:10:03Z', connect_ms: 0.2010498046875, observed: open, verdict: ok}
  - {at: '2025-03-04T23:40:38Z', connect_ms: 0.1739501953125, observed: open, verdict: ok}
  - {at: '2025-03-04T23:40:28Z', connect_ms: 0.2110595703125, observed: open, verdict: ok}
  - {at: '2025-03-04T23:40:18Z', connect_ms: 0.2939453125, observed: open, verdict: ok}
  - {at: '2025-03-04T23:40:13Z', connect_ms: 0.4208984375, observed: open, verdict: ok}
  percent: {deviating: 0.0, missed: 95.02, ok: 4.98, unknown: 0.0}
  start: '2025-02-04T00:00:00Z'
  states:
  - {end: '2025-03-04T23:41:45Z', start: '2025-03-04T23:40:13.231000Z', state: ok}
  - {end: '2025-03-05T00:10:55Z', start: '2025-03-04T23:41:45Z', state: missed}
checks/4/history/?period=day:
  connect_ms: [null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null]
  end: '2025-03-05T01:00:00Z'
  last_results:
  - {at: '2025-03-05T00:10:44Z', connect_ms: null, observed: closed, verdict: ok}
  - {at: '2025-03-05T00:10:34Z', connect_ms: null, observed: closed, verdict: ok}
  - {at: '2025-03-05T00:10:24Z', connect_ms: null, observed: closed, verdict: ok}
  - {at: '2025-03-05T00:10:14Z', connect_ms: null, observed: closed, verdict: ok}
  - {at: '2025-03-05T00:10:13Z', connect_ms: null, observed: closed, verdict: ok}
  - {at: '2025-03-05T00:10:04Z', connect_ms: null, observed: closed, verdict: ok}
  - {at: '2025-03-04T23:40:44Z', connect_ms: null, observed: closed, verdict: ok}
  - {at: '2025-03-04T23:40:34Z', connect_ms: null, observed: closed, verdict: ok}
  - {at: '2025-03-04T23:40:24Z', connect_ms: null, observed: closed, verdict: ok}
  - {at: '2025-03-04T23:40:14Z', connect_ms: null, observed: closed, verdict: ok}
  percent: {deviating: 0.0, missed: 95.1, ok: 4.9, unknown: 0.0}
  start: '2025-03-04T01:00:00Z'
  states:
  - {end: '2025-03-04T23:41:45Z', start: '2025-03-04T23:40:14.701000Z', state: ok}
  - {end: '2025-03-05T00:10:55Z', start: '2025-03-04T23:41:45Z', state: missed}
checks/4/history/?period=month:
  connect_ms: [null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null]
  end: '2025-03-06T00:00:00Z'
  last_results:
  - {at: '2025-03-05T00:10:44Z', connect_ms: null, observed: closed, verdict: ok}
  - {at: '2025-03-05T00:10:34Z', connect_ms: null, observed: closed, verdict: ok}
  - {at: '2025-03-05T00:10:24Z', connect_ms: null, observed: closed, verdict: ok}
  - {at: '2025-03-05T00:10:14Z', connect_ms: null, observed: closed, verdict: ok}
  - {at: '2025-03-05T00:10:13Z', connect_ms: null, observed: closed, verdict: ok}
  - {at: '2025-03-05T00:10:04Z', connect_ms: null, observed: closed, verdict: ok}
  - {at: '2025-03-04T23:40:44Z', connect_ms: null, observed: closed, verdict: ok}
  - {at: '2025-03-04T23:40:34Z', connect_ms: null, observed: closed, verdict: ok}
  - {at: '2025-03-04T23:40:24Z', connect_ms: null, observed: closed, verdict: ok}
  - {at: '2025-03-04T23:40:14Z', connect_ms: null, observed: closed, verdict: ok}
  percent: {deviating: 0.0, missed: 95.1, ok: 4.9, unknown: 0.0}
  start: '2025-02-04T00:00:00Z'
  states:
  - {end: '2025-03-04T23:41:45Z', start: '2025-03-04T23:40:14.701000Z', state: ok}
  - {end: '2025-03-05T00:10:55Z', start: '2025-03-04T23:41:45Z', state: missed}
checks/5/history/?period=day:
  connect_ms: [null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, 0.4723333333333333, 0.20733333333333334]
  end: '2025-03-05T01:00:00Z'
  last_results:
  - {at: '2025-03-05T00:10:50Z', connect_ms: null, observed: closed, verdict: deviating}
  - {at: '2025-03-05T00:10:40Z', connect_ms: null, observed: closed, verdict: deviating}
  - {at: '2025-03-05T00:10:30Z', connect_ms: null, observed: closed, verdict: deviating}
  - {at: '2025-03-05T00:10:20Z', connect_ms: 0.297119140625, observed: open, verdict: ok}
  - {at: '2025-03-05T00:10:10Z', connect_ms: 0.2139892578125, observed: open, verdict: ok}
  - {at: '2025-03-05T00:10:03Z', connect_ms: 0.11102294921875, observed: open, verdict: ok}
  - {at: '2025-03-04T23:40:40Z', connect_ms: 0.2110595703125, observed: open, verdict: ok}
  - {at: '2025-03-04T23:40:30Z', connect_ms: null, observed: closed, verdict: deviating}
  - {at: '2025-03-04T23:40:20Z', connect_ms: 1.09765625, observed: open, verdict: ok}
  - {at: '2025-03-04T23:40:13Z', connect_ms: 0.10797119140625, observed: open, verdict: ok}
  percent: {deviating: 1.86, missed: 93.71, ok: 4.43, unknown: 0.0}
  start: '2025-03-04T01:00:00Z'
  states:
  - {end: '2025-03-04T23:40:30.901000Z', start: '2025-03-04T23:40:13.231000Z', state: ok}
  - {end: '2025-03-04T23:40:40.901000Z', start: '2025-03-04T23:40:30.901000Z', state: deviating}
  - {end: '2025-03-04T23:41:45Z', start: '2025-03-04T23:40:40.901000Z', state: ok}
  - {end: '2025-03-05T00:10:30.901000Z', start: '2025-03-04T23:41:45Z', state: missed}
  - {end: '2025-03-05T00:10:55Z', start: '2025-03-05T00:10:30.901000Z', state: deviating}
checks/5/history/?period=month:
  connect_ms: [null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, 0.4723333333333333,
    0.20733333333333334]
  end: '2025-03-06T00:00:00Z'
  last_results:
  - {at: '2025-03-05T00:10:50Z', connect_ms: null, observed: closed, verdict: deviating}
  - {at: '2025-03-05T00:10:40Z', connect_ms: null, observed: closed, verdict: deviating}
  - {at: '2025-03-05T00:10:30Z', connect_ms: null, observed: closed, verdict: deviating}
  - {at: '2025-03-05T00:10:20Z', connect_ms: 0.297119140625, observed: open, verdict: ok}
  - {at: '2025-03-05T00:10:10Z', connect_ms: 0.2139892578125, observed: open, verdict: ok}
  - {at: '2025-03-05T00:10:03Z', connect_ms: 0.11102294921875, observed: open, verdict: ok}
  - {at: '2025-03-04T23:40:40Z', connect_ms: 0.2110595703125, observed: open, verdict: ok}
  - {at: '2025-03-04T23:40:30Z', connect_ms: null, observed: closed, verdict: deviating}
  - {at: '2025-03-04T23:40:20Z', connect_ms: 1.09765625, observed: open, verdict: ok}
  - {at: '2025-03-04T23:40:13Z', connect_ms: 0.10797119140625, observed: open, verdict: ok}
  percent: {deviating: 1.86, missed: 93.71, ok: 4.43, unknown: 0.0}
  start: '2025-02-04T00:00:00Z'
  states:
  - {end: '2025-03-04T23:40:30.901000Z', start: '2025-03-04T23:40:13.231000Z', state: ok}
  - {end: '2025-03-04T23:40:40.901000Z', start: '2025-03-04T23:40:30.901000Z', state: deviating}
  - {end: '2025-03-04T23:41:45Z', start: '2025-03-04T23:40:40.901000Z', state: ok}
  - {end: '2025-03-05T00:10:30.901000Z', start: '2025-03-04T23:41:45Z', state: missed}
  - {end: '2025-03-05T00:10:55Z', start: '2025-03-05T00:10:30.901000Z', state: deviating}
checks/6/history/?period=day:
  connect_ms: [null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, 0.22, 0.175]
  end: '2025-03-05T01:00:00Z'
  last_results:
  - {at: '2025-03-05T00:10:53Z', connect_ms: 0.175048828125, observed: open, verdict: ok}
  - {at: '2025-03-04T23:40:34Z', connect_ms: 0.219970703125, observed: open, verdict: ok}
  percent: {deviating: 0.0, missed: 0.0, ok: 100.0, unknown: 0.0}
  start: '2025-03-04T01:00:00Z'
  states:
  - {end: '2025-03-05T00:10:55Z', start: '2025-03-04T23:40:34.995000Z', state: ok}
checks/6/history/?period=month:
  connect_ms: [null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, 0.22, 0.175]
  end: '2025-03-06T00:00:00Z'
  last_results:
  - {at: '2025-03-05T00:10:53Z', connect_ms: 0.175048828125, observed: open, verdict: ok}
  - {at: '2025-03-04T23:40:34Z', connect_ms: 0.219970703125, observed: open, verdict: ok}
  percent: {deviating: 0.0, missed: 0.0, ok: 100.0, unknown: 0.0}
  start: '2025-02-04T00:00:00Z'
  states:
  - {end: '2025-03-05T00:10:55Z', start: '2025-03-04T23:40:34.995000Z', state: ok}
checks/7/history/?period=day:
  connect_ms: [null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null]
  end: '2025-03-05T01:00:00Z'
  last_results:
  - {at: '2025-03-04T23:40:19Z', connect_ms: null, observed: closed, verdict: ok}
  percent: {deviating: 0.0, missed: 0.0, ok: 100.0, unknown: 0.0}
  start: '2025-03-04T01:00:00Z'
  states:
  - {end: '2025-03-05T00:10:55Z', start: '2025-03-04T23:40:19.694000Z', state: ok}
checks/7/history/?period=month:
  connect_ms: [null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null]
  end: '2025-03-06T00:00:00Z'
  last_results:
  - {at: '2025-03-04T23:40:19Z', connect_ms: null, observed: closed, verdict: ok}
  percent: {deviating: 0.0, missed: 0.0, ok: 100.0, unknown: 0.0}
  start: '2025-02-04T00:00:00Z'
  states:
  - {end: '2025-03-05T00:10:55Z', start: '2025-03-04T23:40:19.694000Z', state: ok}
checks/8/history/?period=day:
  connect_ms: [null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null]
  end: '2025-03-05T01:00:00Z'
  last_results: []
  percent: {}
  start: '2025-03-04T01:00:00Z'
  states: []
checks/8/history/?period=month:
  connect_ms: [null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null]
  end: '2025-03-06T00:00:00Z'
  last_results: []
  percent: {}
  start: '2025-02-04T00:00:00Z'
  states: []
csv: 'server,host,port,expected,interval,label,timeout,confirmations,paused,family

  archive,127.77.0.1,29103,open,1d,,5,3,false,both

  archive,127.77.0.1,29105,closed,1d,,10,3,false,both

  archive,127.77.0.1,29106,open,1m,"''=it''s, off",5,3,true,both

  db,db.acme.test,29102,open,10s,,5,1,false,ipv4

  shop,shop.acme.test,29101,open,10s,Café,5,1,false,both

  shop,shop.acme.test,29103,open,10s,,5,3,false,both

  shop,shop.acme.test,29104,closed,10s,,5,3,false,both

  shop,shop.acme.test,29138,open,1h,,5,3,false,both

  '
exposure:
  next: null
  previous: null
  results:
  - id: 1
    name: shop
    ports:
    - addresses: [127.77.0.1]
      expected: false
      is_new: false
      port: 29111
      service: ''
    - addresses: [127.77.0.1]
      expected: true
      is_new: false
      port: 29138
      service: ''
    result: unexpected ports
    sweep: 1
    swept_at: '2025-03-04T23:40:16.248694Z'
  - id: 3
    name: archive
    ports: []
    result: not swept
    sweep: null
    swept_at: null
  - id: 2
    name: db
    ports: []
    result: not swept
    sweep: null
    swept_at: null
exposure_csv: "\uFEFFserver,host,swept_at,ports_swept,result,address,port,service,expected,change\r\nshop,shop.acme.test,2025-03-04T23:40:16+00:00,29110-29139,unexpected ports,127.77.0.1,29111,,no,\r\n\
  shop,shop.acme.test,2025-03-04T23:40:16+00:00,29110-29139,unexpected ports,127.77.0.1,29138,,yes,\r\narchive,127.77.0.1,,,not swept,,,,,\r\ndb,db.acme.test,,,not swept,,,,,\r\n"
grants: [192.0.2.0/24]
incidents:
  next: null
  previous: null
  results:
  - {acknowledged_at: null, acknowledged_by: '', address: 127.77.0.1, check: null, expected: closed, first_seen_at: '2025-03-04T23:40:16.265679Z', flapping: false, host: shop.acme.test, id: 1, kind: unlisted,
    label: '', note: '', observed: open, opened_at: '2025-03-04T23:40:16.265718Z', port: 29111, reason: '', resolution: '', resolved_at: null, server: 1, server_name: shop}
  - {acknowledged_at: '2025-03-04T23:40:38.826161Z', acknowledged_by: From the command line, address: 127.77.0.1, check: 5, expected: open, first_seen_at: '2025-03-04T23:40:30.901000Z', flapping: false,
    host: db.acme.test, id: 2, kind: outage, label: '', note: Restarting it, observed: closed, opened_at: '2025-03-04T23:40:30.913781Z', port: 29102, reason: refused, resolution: recovered, resolved_at: '2025-03-04T23:40:40.920431Z',
    server: 2, server_name: db}
  - {acknowledged_at: null, acknowledged_by: '', address: 127.77.0.1, check: 1, expected: open, first_seen_at: '2025-03-05T00:10:08.351000Z', flapping: false, host: shop.acme.test, id: 3, kind: outage,
    label: Café, note: '', observed: closed, opened_at: '2025-03-05T00:10:09.518277Z', port: 29101, reason: refused, resolution: '', resolved_at: null, server: 1, server_name: shop}
  - {acknowledged_at: null, acknowledged_by: '', address: 127.77.0.1, check: 5, expected: open, first_seen_at: '2025-03-05T00:10:30.901000Z', flapping: false, host: db.acme.test, id: 4, kind: outage, label: '',
    note: '', observed: closed, opened_at: '2025-03-05T00:10:30.921238Z', port: 29102, reason: refused, resolution: '', resolved_at: null, server: 2, server_name: db}
incidents/1/deliveries/:
  next: null
  previous: null
  results:
  - {attempts: 1, channel: 1, created_at: '2025-03-04T23:40:16.268519Z', error: '', event: opened, id: 1, recipient: owner@acme.test, sent_at: '2025-03-04T23:40:23.998802Z', state: sent}
  - {attempts: 1, channel: 1, created_at: '2025-03-04T23:40:16.268519Z', error: '', event: opened, id: 2, recipient: viewer@acme.test, sent_at: '2025-03-04T23:40:23.993131Z', state: sent}
  - {attempts: 1, channel: 2, created_at: '2025-03-04T23:40:16.268519Z', error: '', event: opened, id: 3, recipient: Mail, sent_at: '2025-03-04T23:40:24.031202Z', state: sent}
  - {attempts: 1, channel: 3, created_at: '2025-03-04T23:40:16.268519Z', error: '', event: opened, id: 4, recipient: Webhook, sent_at: '2025-03-04T23:40:24.049010Z', state: sent}
incidents/2/deliveries/:
  next: null
  previous: null
  results:
  - {attempts: 1, channel: 1, created_at: '2025-03-04T23:40:30.920359Z', error: '', event: opened, id: 5, recipient: owner@acme.test, sent_at: '2025-03-04T23:40:38.105920Z', state: sent}
  - {attempts: 1, channel: 1, created_at: '2025-03-04T23:40:30.920359Z', error: '', event: opened, id: 6, recipient: viewer@acme.test, sent_at: '2025-03-04T23:40:38.185745Z', state: sent}
  - {attempts: 1, channel: 2, created_at: '2025-03-04T23:40:30.920359Z', error: '', event: opened, id: 7, recipient: Mail, sent_at: '2025-03-04T23:40:38.224529Z', state: sent}
  - {attempts: 1, channel: 3, created_at: '2025-03-04T23:40:30.920359Z', error: '', event: opened, id: 8, recipient: Webhook, sent_at: '2025-03-04T23:40:38.748311Z', state: sent}
  - {attempts: 1, channel: 3, created_at: '2025-03-04T23:40:38.826998Z', error: '', event: acknowledged, id: 9, recipient: Webhook, sent_at: '2025-03-04T23:40:46.039034Z', state: sent}
  - {attempts: 1, channel: 1, created_at: '2025-03-04T23:40:40.921315Z', error: '', event: resolved, id: 10, recipient: owner@acme.test, sent_at: '2025-03-04T23:40:48.143163Z', state: sent}
  - {attempts: 1, channel: 1, created_at: '2025-03-04T23:40:40.921315Z', error: '', event: resolved, id: 11, recipient: viewer@acme.test, sent_at: '2025-03-04T23:40:48.198042Z', state: sent}
  - {attempts: 1, channel: 2, created_at: '2025-03-04T23:40:40.921315Z', error: '', event: resolved, id: 12, recipient: Mail, sent_at: '2025-03-04T23:40:48.207483Z', state: sent}
  - {attempts: 1, channel: 3, created_at: '2025-03-04T23:40:40.921315Z', error: '', event: resolved, id: 13, recipient: Webhook, sent_at: '2025-03-04T23:40:46.039034Z', state: sent}
incidents/3/deliveries/:
  next: null
  previous: null
  results:
  - {attempts: 1, channel: 1, created_at: '2025-03-05T00:10:09.523936Z', error: '', event: opened, id: 14, recipient: owner@acme.test, sent_at: '2025-03-05T00:10:17.105836Z', state: sent}
  - {attempts: 1, channel: 1, created_at: '2025-03-05T00:10:09.523936Z', error: '', event: opened, id: 15, recipient: viewer@acme.test, sent_at: '2025-03-05T00:10:17.110773Z', state: sent}
  - {attempts: 1, channel: 2, created_at: '2025-03-05T00:10:09.523936Z', error: '', event: opened, id: 16, recipient: Mail, sent_at: '2025-03-05T00:10:17.128432Z', state: sent}
  - {attempts: 1, channel: 3, created_at: '2025-03-05T00:10:09.523936Z', error: '', event: opened, id: 17, recipient: Webhook, sent_at: '2025-03-05T00:10:17.144948Z', state: sent}
incidents/4/deliveries/:
  next: null
  previous: null
  results:
  - {attempts: 4, channel: 1, created_at: '2025-03-05T00:10:30.932785Z', error: 'Cannot use the mail server: [Errno 111] Connection refused', event: opened, id: 18, recipient: owner@acme.test, sent_at: null,
    state: waiting}
  - {attempts: 4, channel: 1, created_at: '2025-03-05T00:10:30.932785Z', error: 'Cannot use the mail server: [Errno 111] Connection refused', event: opened, id: 19, recipient: viewer@acme.test, sent_at: null,
    state: waiting}
  - {attempts: 4, channel: 2, created_at: '2025-03-05T00:10:30.932785Z', error: 'Cannot use the mail server: [Errno 111] Connection refused', event: opened, id: 20, recipient: Mail, sent_at: null, state: waiting}
  - {attempts: 4, channel: 3, created_at: '2025-03-05T00:10:30.932785Z', error: HTTP 503 Service Unavailable, event: opened, id: 21, recipient: Webhook, sent_at: null, state: waiting}
maintenance-windows:
  next: null
  previous: null
  results:
  - at: 03:00
    first_day: '2025-01-04'
    id: 1
    in_force_until: null
    minutes: 60
    name: Patch night
    repeat: weekly
    server: null
    tag: prod
    time_zone: Europe/Rome
    weekdays: [5]
  - at: '12:00'
    first_day: '2025-02-01'
    id: 2
    in_force_until: null
    minutes: 30
    name: Move
    repeat: once
    server: 2
    tag: ''
    time_zone: UTC
    weekdays: []
members: {owner@acme.test: owner, viewer@acme.test: viewer}
profiles:
  next: null
  previous: null
  results:
  - closed_ports: [29104]
    id: 1
    interval: 10s
    name: Web
    open_ports: [29103]
proof: {path: /.well-known/portchecks.txt, token: portchecks-fccbd1b8be8e8962fdd991261c2d17a3}
servers:
  next: null
  previous: null
  results:
  - created_at: '2025-03-04T23:40:06.688609Z'
    family: both
    host: shop.acme.test
    id: 1
    name: shop
    profile: 1
    tags: [prod, web]
  - created_at: '2025-03-04T23:40:06.688686Z'
    family: ipv4
    host: db.acme.test
    id: 2
    name: db
    profile: null
    tags: [prod]
  - created_at: '2025-03-04T23:40:06.688712Z'
    family: both
    host: 127.77.0.1
    id: 3
    name: archive
    profile: 1
    tags: []
sweep-routines:
  next: null
  previous: null
  results:
  - {every_days: 7, id: 1, next_at: '2025-03-07T23:40:08.046700Z', ports: 29110-29139, server: 1}
sweeps:
  next: null
  previous: null
  results:
  - accepts_every_port: []
    by_address:
      127.77.0.1: [29111, 29138]
    created_at: '2025-03-04T23:40:15.971712Z'
    finished_at: '2025-03-04T23:40:16.248694Z'
    id: 1
    open: [29111, 29138]
    opened: []
    percent: 100
    ports: 29110-29139
    problem: ''
    purpose: watch
    server: 1
    shut: []
    state: complete
    unexpected: [29111]
  - accepts_every_port: []
    by_address:
      127.77.0.1: [29111]
    created_at: '2025-03-05T00:10:38.443622Z'
    finished_at: null
    id: 3
    open: [29111]
    opened: []
    percent: 33
    ports: 29110-29139
    problem: ''
    purpose: watch
    server: 1
    shut: []
    state: running
    unexpected: [29111]
team_metrics: '# HELP portchecks_check_status 1 for the status that the check has

  # TYPE portchecks_check_status gauge

  portchecks_check_status{expected="open",host="127.77.0.1",port="29106",server="archive",status="paused"} 1.0

  portchecks_check_status{expected="open",host="127.77.0.1",port="29103",server="archive",status="ok"} 1.0

  portchecks_check_status{expected="open",host="shop.acme.test",port="29138",server="shop",status="ok"} 1.0

  portchecks_check_status{expected="closed",host="shop.acme.test",port="29104",server="shop",status="ok"} 1.0

  portchecks_check_status{expected="closed",host="127.77.0.1",port="29105",server="archive",status="ok"} 1.0

  portchecks_check_status{expected="open",host="shop.acme.test",port="29101",server="shop",status="deviating"} 1.0

  portchecks_check_status{expected="open",host="shop.acme.test",port="29103",server="shop",status="ok"} 1.0

  portchecks_check_status{expected="open",host="db.acme.test",port="29102",server="db",status="deviating"} 1.0

  # HELP portchecks_check_connect_seconds Of the last probe, if it is current

  # TYPE portchecks_check_connect_seconds gauge

  portchecks_check_connect_seconds{expected="open",host="127.77.0.1",port="29103",server="archive"} 0.000175

  portchecks_check_connect_seconds{expected="open",host="shop.acme.test",port="29138",server="shop"} 0.000174

  portchecks_check_connect_seconds{expected="open",host="shop.acme.test",port="29103",server="shop"} 0.000205

  '
tokens: {Dashboard: true, From the command line: false}
yaml: "version: 1\nprofiles:\n- name: Web\n  open: [29103]\n  closed: [29104]\n  interval: 10s\nservers:\n- name: archive\n  host: 127.77.0.1\n  profile: Web\n  without: [29104]\n  checks:\n  - {port: 29103,\
  \ interval: 1d}\n  - {port: 29105, expected: closed, interval: 1d, timeout: 10.0}\n  - {port: 29106, label: '=it''s, off', paused: true}\n- name: db\n  host: db.acme.test\n  family: ipv4\n  tags: [prod]\n\
  \  checks:\n  - {port: 29102, interval: 10s, confirmations: 1}\n- name: shop\n  host: shop.acme.test\n  tags: [prod, web]\n  profile: Web\n  checks:\n  - {port: 29101, label: Café, interval: 10s, confirmations:\
  \ 1}\n  - {port: 29138, interval: 1h}\nmaintenance:\n- {name: Move, server: db, day: '2025-02-01', at: '12:00', time_zone: UTC, minutes: 30, repeat: once}\n- name: Patch night\n  tag: prod\n  day: '2025-01-04'\n\
  \  at: 03:00\n  time_zone: Europe/Rome\n  minutes: 60\n  repeat: weekly\n  weekdays: [sat]\n"
