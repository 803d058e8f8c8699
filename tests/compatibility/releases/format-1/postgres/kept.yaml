acknowledge_link: http://ports.acme.test/acknowledge/bff98cc0ab41429d8469c8eb01e83f29.1tpcL3.Aw1o_yqUkrRCyIq8Z_0E6BBjHqs27yh2lVrmL7JS9jc/
badge_link: http://ports.acme.test/badges/ABOE2nPFgrcvLmjXwG21WiQs.svg
batch: 23
data_folder: {metrics_token: 8qiQ-gKaKwXPEoxF1VzTzs6LpE9rO8i5NsXiWRzzsflTzh7zHNOHoi_n0foTpVj90SU, secret_key: N_UVq_Q-yILzKBaCUdjZ9xM73518m-NCcSzshRJ6AlGby-FjOle7-lTj_1nZhFBMUYA}
invitation_link: http://ports.acme.test/invitations/t_hCaF8VxCWfv1uE-IW-avluQxQCI2cJ/
owner: owner@acme.test
password: four quiet ports
password_link: http://ports.acme.test/accounts/password/reset/key/4-cm5z2w-ec4ecb00120dbebbbc6b3a842e8a91f1/
proof: portchecks-fccbd1b8be8e8962fdd991261c2d17a3
recovery_code: '61409203'
refused_webhook:
  id: msg_370c0ee3899d4ac29cca7c9bd6d0fa0d
  payload:
    data:
      acknowledge_url: http://ports.acme.test/acknowledge/370c0ee3899d4ac29cca7c9bd6d0fa0d.1tpcLO.FxZbE1cuZrKAX7MYaLrTnURJ7TzJtGWvhLqnzIl_DYc/
      events:
      - at: '2025-03-05T00:10:30.932Z'
        event: opened
        incident: {acknowledged_at: null, address: 127.77.0.1, check_id: 5, expected: open, first_seen_at: '2025-03-05T00:10:30.901Z', flapping: false, host: db.acme.test, id: 4, kind: outage, label: '',
          observed: closed, opened_at: '2025-03-05T00:10:30.921Z', port: 29102, reason: refused, resolution: null, resolved_at: null, server: db, server_id: 2}
      summary: 'Down: port 29102 on db is not open'
      team: acme
      url: http://ports.acme.test/incidents/4/
      version: 1
    timestamp: '2025-03-05T00:10:30.932Z'
    type: incidents.changed
session: m4bby2x666ash8l6c4mkzjuvtyz5zdxl
stopped_at: 1741133455
subscription_link: http://ports.acme.test/subscription/2.SihgHr5G-CgYase9uqIr1S60qf705YWxdafNn_bki5E/
sweep: 3
threads: {owner@acme.test: <bff98cc0ab41429d8469c8eb01e83f29@ports.acme.test>, pager@partner.test: <6fdc0b636ade4d64a8530fa3d89f8117@ports.acme.test>, viewer@acme.test: <951e38bf331d420b9ba07eb062885db8@ports.acme.test>}
token: pc_hT5tHmIiCmTqrJcxwkHMHiuTti1Az-ueJ5_FhYFLAWE
totp_secret: RS5UVSQYHVQT6S57OZAIS6NYLHPM47IE
webhook_secret: whsec_YSBzZWNyZXQgdGhhdCBpcyBvbmx5IGZvciB0ZXN0cy4=
