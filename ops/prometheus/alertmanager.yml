# An example for the alerts of rules.yml. Replace the three webhooks with receivers of your own.
route:
  receiver: notice
  group_by: [alertname]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 12h
  routes:
    - matchers: [alertname="RigDeadMansSwitch"]
      receiver: dead-mans-switch
      group_wait: 0s
      group_interval: 1m
      repeat_interval: 1m
    - matchers: [severity="critical"]
      receiver: page
      repeat_interval: 1h

# A cause is told, and its consequences are not.
inhibit_rules:
  - source_matchers: [alertname=~"RigHostDown|RigHostCutOff"]
    target_matchers: [alertname=~"RigCapabilityDown|RigHostCapabilityDown"]
    equal: [host]
  - source_matchers: [alertname=~"RigQuorumLost|RigFleetHalted"]
    target_matchers: [alertname=~"RigCapabilityDown|RigMailWaiting|RigTaskWaiting"]
  - source_matchers: [alertname="RigAgentQuarantined"]
    target_matchers: [alertname=~"RigCapabilityDown|RigAgentWedged|RigScheduleFailing|RigMailWaiting"]
    equal: [entity]

receivers:
  - name: page # wakes someone
    webhook_configs:
      - url: http://127.0.0.1:5001/page
  - name: notice # can wait for the morning
    webhook_configs:
      - url: http://127.0.0.1:5001/notice
  - name: dead-mans-switch # a service elsewhere, which calls you after five minutes without this
    webhook_configs:
      - url: http://127.0.0.1:5001/alive
        send_resolved: false
