acknowledge_link: http://ports.acme.test/acknowledge/994d0ecb425f4588a697e52f1d9af5ae.1tpcKy.HFzGyeaGs-AxJjyMhKyXmam7J-S-8phibrJrclErTgQ/
badge_link: http://ports.acme.test/badges/Kes-j-kcm-RDoRwPF5KU1n--.svg
batch: 22
data_folder: {metrics_token: --1mhTygQi5afDfImNfUnsRJNubW14LpLGEgvz7h_nm5B9-cad7Tbi9WxJirvwN2Kmk, secret_key: 7LP6GExEL8pSWS1Ma9qHYHoxAHd9NQYUjzIlSPIfvoln39TKWVfy43uKE_eCZAkp4tA}
invitation_link: http://ports.acme.test/invitations/pnNDL-Lhiu03oh_HSElxirpR7lYDHBT4/
owner: owner@acme.test
password: four quiet ports
password_link: http://ports.acme.test/accounts/password/reset/key/4-cm5z2v-dabb84ea9953a3254d55a676b96f6ca5/
proof: portchecks-70af8cec0d312f2889d20953cb5e8034
recovery_code: '54930707'
refused_webhook:
  id: msg_a36bbc1154df4ef98c66859a94cf0b37
  payload:
    data:
      acknowledge_url: http://ports.acme.test/acknowledge/a36bbc1154df4ef98c66859a94cf0b37.1tpcLO.ePG4-AR00Nlc3xaGP81XsC5tpBMp3oKwl4ShcT_YGeg/
      events:
      - at: '2025-03-05T00:10:30.908Z'
        event: opened
        incident: {acknowledged_at: null, address: 127.77.0.1, check_id: 5, expected: open, first_seen_at: '2025-03-05T00:10:30.901Z', flapping: false, host: db.acme.test, id: 4, kind: outage, label: '',
          observed: closed, opened_at: '2025-03-05T00:10:30.906Z', port: 29102, reason: refused, resolution: null, resolved_at: null, server: db, server_id: 2}
      summary: 'Down: port 29102 on db is not open'
      team: acme
      url: http://ports.acme.test/incidents/4/
      version: 1
    timestamp: '2025-03-05T00:10:30.908Z'
    type: incidents.changed
session: kbjuobtl7k1jpem2gdiexm6dknlr4zc4
stopped_at: 1741133455
subscription_link: http://ports.acme.test/subscription/2.zkulqBj6fVzqf9ZNxj5Cavr1PRHaegHv1am32JOWMeg/
sweep: 3
threads: {owner@acme.test: <994d0ecb425f4588a697e52f1d9af5ae@ports.acme.test>, pager@partner.test: <0786aa442f3542929a7e0bf21ee947ef@ports.acme.test>, viewer@acme.test: <fb329dac7ed341a29d356b7303d4937e@ports.acme.test>}
token: pc_8EaE3DVo4BdqPjVNMFnMv-ZGSf4N8lLg0eGoDuKZFSg
totp_secret: ZIOIPGSPHXU2OK5QT3ZVSG2RTPK555GJ
webhook_secret: whsec_YSBzZWNyZXQgdGhhdCBpcyBvbmx5IGZvciB0ZXN0cy4=
