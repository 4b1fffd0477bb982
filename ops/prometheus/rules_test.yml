# promtool test rules rules_test.yml
#
# A check lists every alert that fires at its time, so it also shows that no other does. A sample is a minute.
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: without targets, only that and the switch fire
    interval: 1m
    input_series: []
    promql_expr_test:
      - expr: &firing 'sum without (alertstate) (ALERTS{alertstate="firing", alertname!="RigDeadMansSwitch"})'
        eval_time: 1m
        exp_samples: []
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {value: 1, labels: '{alertname="RigNoTargets", severity="critical", job="rig"}'}
      - expr: count(ALERTS{alertname="RigDeadMansSwitch", alertstate="firing"})
        eval_time: 0m
        exp_samples: [{value: 1, labels: "{}"}]

  - name: a dead host and each capability of its agents alert once, however many report them
    interval: 1m
    input_series:
      - &alpha {series: 'up{job="rig", instance="alpha"}', values: 1x60}
      - {series: 'up{job="rig", instance="beta"}', values: 1x10}
      - {series: 'up{job="rig", instance="gamma"}', values: 1 0x9}
      - {series: 'rig_fleet_peer_up{instance="alpha", host="alpha", peer="gamma"}', values: 1 0x9}
      - {series: 'rig_fleet_peer_up{instance="beta", host="beta", peer="gamma"}', values: 1 0x9}
      - {series: 'rig_capability_up{instance="alpha", host="gamma", entity="scout", capability="fetch"}', values: _ 0x9}
      - {series: 'rig_capability_due{instance="alpha", host="gamma", entity="scout", capability="fetch"}', values: _ 1x9}
      - {series: 'rig_capability_up{instance="beta", host="gamma", entity="scout", capability="fetch"}', values: _ 0x9}
      - {series: 'rig_capability_due{instance="beta", host="gamma", entity="scout", capability="fetch"}', values: _ 1x9}
      - {series: 'rig_capability_up{instance="alpha", host="gamma", capability="supervise"}', values: _ 0x9}
      - {series: 'rig_capability_due{instance="alpha", host="gamma", capability="supervise"}', values: _ 1x9}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m, exp_samples: []}
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {value: 1, labels: '{alertname="RigHostDown", severity="critical", host="gamma"}'}
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {value: 1, labels: '{alertname="RigHostDown", severity="critical", host="gamma"}'}
          - {value: 1, labels: '{alertname="RigCapabilityDown", severity="critical", host="gamma", entity="scout", capability="fetch"}'}

  - name: a host on its own is down when scrapes keep failing, and not for a restart
    interval: 1m
    input_series:
      - {series: 'up{job="rig", instance="alpha"}', values: 1 0 1 0 0}
    promql_expr_test:
      - {expr: *firing, eval_time: 2m, exp_samples: []}
      - {expr: *firing, eval_time: 3m, exp_samples: []}
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - {value: 1, labels: '{alertname="RigHostDown", severity="critical", host="alpha"}'}

  - name: a host that only its peers reach is not scraped, until they lose it too
    interval: 1m
    input_series:
      - *alpha
      - {series: 'up{job="rig", instance="beta"}', values: 0x10}
      - {series: 'rig_fleet_peer_up{instance="alpha", host="alpha", peer="beta"}', values: 1x10}
      - {series: 'rig_fleet_peer_up{instance="alpha", host="alpha", peer="gamma"}', values: 1x5 0x4}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {value: 1, labels: '{alertname="RigHostNotScraped", severity="warning", host="beta"}'}
          - {value: 1, labels: '{alertname="RigHostNotScraped", severity="warning", host="gamma"}'}
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - {value: 1, labels: '{alertname="RigHostNotScraped", severity="warning", host="beta"}'}
          - {value: 1, labels: '{alertname="RigHostDown", severity="critical", host="gamma"}'}

  - name: a host in a partition is cut off, and is believed about its own agents
    interval: 1m
    input_series:
      - *alpha
      - {series: 'up{job="rig", instance="beta"}', values: 1x10}
      - {series: 'up{job="rig", instance="gamma"}', values: 1x10}
      - {series: 'rig_fleet_peer_up{instance="alpha", host="alpha", peer="gamma"}', values: 0x10}
      - {series: 'rig_fleet_peer_up{instance="gamma", host="gamma", peer="alpha"}', values: 0x10}
      - {series: 'rig_fleet_peer_up{instance="beta", host="beta", peer="alpha"}', values: 1x10}
      - {series: 'rig_capability_up{instance="alpha", host="gamma", entity="scout", capability="fetch"}', values: 0x10}
      - {series: 'rig_capability_due{instance="alpha", host="gamma", entity="scout", capability="fetch"}', values: 1x10}
      - {series: 'rig_capability_up{instance="gamma", host="gamma", entity="scout", capability="fetch"}', values: 1x10}
      - {series: 'rig_capability_due{instance="gamma", host="gamma", entity="scout", capability="fetch"}', values: 1x10}
      - {series: 'rig_capability_up{instance="alpha", host="gamma", entity="scout", capability="login"}', values: 0x10}
      - {series: 'rig_capability_due{instance="alpha", host="gamma", entity="scout", capability="login"}', values: 1x10}
      - {series: 'rig_capability_up{instance="gamma", host="gamma", entity="scout", capability="login"}', values: 0x10}
      - {series: 'rig_capability_due{instance="gamma", host="gamma", entity="scout", capability="login"}', values: 0x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 0m, exp_samples: []}
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {value: 1, labels: '{alertname="RigHostCutOff", severity="critical", host="gamma"}'}

  - name: one host without the store is cut off, and all without it are one alert
    interval: 1m
    input_series:
      - *alpha
      - {series: 'up{job="rig", instance="beta"}', values: 1x10}
      - {series: 'rig_fleet_store_up{instance="alpha", host="alpha"}', values: 1x5 0x4}
      - {series: 'rig_fleet_store_up{instance="beta", host="beta"}', values: 1 0x9}
      - {series: 'rig_capability_up{instance="beta", host="beta", capability="agora"}', values: 1 0x9}
      - {series: 'rig_capability_due{instance="beta", host="beta", capability="agora"}', values: 1x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m, exp_samples: []}
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {value: 1, labels: '{alertname="RigHostCutOff", severity="critical", host="beta"}'}
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {value: 1, labels: '{alertname="RigQuorumLost", severity="critical"}'}

  - name: a host's own capabilities alert, backups less urgently
    interval: 1m
    input_series:
      - *alpha
      - {series: 'rig_fleet_store_up{instance="alpha", host="alpha"}', values: 1x10}
      - {series: 'rig_capability_up{instance="alpha", host="alpha", capability="loom"}', values: 1 0x9}
      - {series: 'rig_capability_due{instance="alpha", host="alpha", capability="loom"}', values: 1x10}
      - {series: 'rig_capability_up{instance="alpha", host="alpha", capability="backup"}', values: 1 0x9}
      - {series: 'rig_capability_due{instance="alpha", host="alpha", capability="backup"}', values: 1x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 2m, exp_samples: []}
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {value: 1, labels: '{alertname="RigHostCapabilityDown", severity="critical", host="alpha", capability="loom"}'}
          - {value: 1, labels: '{alertname="RigHostCapabilityDown", severity="warning", host="alpha", capability="backup"}'}

  - name: of capabilities, only the root cause alerts, and only while it is due
    interval: 1m
    input_series:
      - *alpha
      - {series: 'rig_capability_up{instance="alpha", host="alpha", entity="scout", capability="login"}', values: 1 0x9}
      - {series: 'rig_capability_due{instance="alpha", host="alpha", entity="scout", capability="login"}', values: 1x5 0x4}
      - {series: 'rig_capability_up{instance="alpha", host="alpha", entity="scout", capability="fetch"}', values: 1 0x9}
      - {series: 'rig_capability_due{instance="alpha", host="alpha", entity="scout", capability="fetch"}', values: 1x10}
      - {series: 'rig_capability_blocked{instance="alpha", host="alpha", entity="scout", capability="fetch"}', values: 0 1x9}
    promql_expr_test:
      - {expr: *firing, eval_time: 2m, exp_samples: []}
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {value: 1, labels: '{alertname="RigCapabilityDown", severity="critical", host="alpha", entity="scout", capability="login"}'}
      - {expr: *firing, eval_time: 6m, exp_samples: []}

  - name: a wedge alerts once, whether it stands or was cured between scrapes
    interval: 1m
    input_series:
      - *alpha
      - {series: 'rig_entity_wedged{instance="alpha", host="alpha", entity="stuck", slot="0"}', values: 0 1x3 0x20}
      - {series: 'rig_entity_wedged{instance="beta", host="beta", entity="stuck", slot="1"}', values: 0 1x3 0x20}
      - {series: 'rig_entity_wedges_total{instance="alpha", host="alpha", entity="cured", rule="cpu"}', values: 3 4x20}
      - {series: 'rig_entity_wedges_total{instance="alpha", host="alpha", entity="cured", rule="rss"}', values: 0 1x20}
      - {series: 'rig_entity_wedges_total{instance="alpha", host="alpha", entity="restarted", rule="cpu"}', values: 3 0x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 0m, exp_samples: []}
      - expr: *firing
        eval_time: 1m
        exp_samples:
          - {value: 1, labels: '{alertname="RigAgentWedged", severity="warning", entity="stuck"}'}
          - {value: 1, labels: '{alertname="RigAgentWedged", severity="warning", entity="cured"}'}
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {value: 1, labels: '{alertname="RigAgentWedged", severity="warning", entity="cured"}'}
      - {expr: *firing, eval_time: 17m, exp_samples: []}

  - name: a quarantine lasts through a failed try
    interval: 1m
    input_series:
      - *alpha
      - {series: 'rig_entity_state{instance="alpha", host="alpha", entity="scout", slot="0", state="quarantined"}', values: 0 1 0 1 0x6}
      - {series: 'rig_entity_state{instance="alpha", host="alpha", entity="scout", slot="0", state="running"}', values: 1 0 1 0 1x6}
    promql_expr_test:
      - {expr: *firing, eval_time: 0m, exp_samples: []}
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {value: 1, labels: '{alertname="RigAgentQuarantined", severity="critical", entity="scout"}'}
      - {expr: *firing, eval_time: 6m, exp_samples: []}

  - name: a disk, a refused configuration and a halt alert when they last
    interval: 1m
    input_series:
      - *alpha
      - {series: 'rig_data_dir_free_bytes{instance="alpha", host="alpha"}', values: 536870912x10 2e9}
      - {series: 'rig_config_last_reload_successful{instance="alpha", host="alpha"}', values: 0x10 1}
      - {series: 'rig_fleet_halted{instance="alpha", host="alpha"}', values: 1x10 0}
      - {series: 'rig_fleet_halted{instance="beta", host="beta"}', values: 1x10 0}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {value: 1, labels: '{alertname="RigDiskLow", severity="warning", host="alpha"}'}
          - {value: 1, labels: '{alertname="RigConfigRejected", severity="warning", host="alpha"}'}
          - {value: 1, labels: '{alertname="RigFleetHalted", severity="warning"}'}
      - {expr: *firing, eval_time: 11m, exp_samples: []}
    alert_rule_test:
      - eval_time: 10m
        alertname: RigDiskLow
        exp_alerts:
          - exp_labels: {severity: warning, host: alpha}
            exp_annotations: {summary: "Host alpha has 512MiB free for its data.", action: "Free some space. On a full disk, output is dropped and writes fail."}

  - name: what waits too long alerts, and goes on doing so when another host reports it
    interval: 1m
    input_series:
      - *alpha
      - {series: 'rig_inbox_oldest_age_seconds{instance="alpha", host="alpha", entity="scout"}', values: 3540+60x4 stale}
      - {series: 'rig_inbox_oldest_age_seconds{instance="beta", host="beta", entity="scout"}', values: _x4 3780+60x1 0}
      - {series: 'rig_tasks_oldest_age_seconds{instance="alpha", host="alpha", queue="builds"}', values: 3540+60x5 0}
      - {series: 'rig_approvals_oldest_age_seconds{instance="alpha", host="alpha", entity="buyer"}', values: 1740+60x5 0}
    promql_expr_test:
      - {expr: *firing, eval_time: 3m, exp_samples: []}
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {value: 1, labels: '{alertname="RigMailWaiting", severity="warning", entity="scout"}'}
          - {value: 1, labels: '{alertname="RigTaskWaiting", severity="warning", queue="builds"}'}
          - {value: 1, labels: '{alertname="RigApprovalWaiting", severity="warning", entity="buyer"}'}
      - {expr: *firing, eval_time: 6m, exp_samples: []}
    alert_rule_test:
      - eval_time: 5m
        alertname: RigMailWaiting
        exp_alerts:
          - exp_labels: {severity: warning, entity: scout}
            exp_annotations: {summary: "Mail has waited 1h 4m 0s for scout.", action: "rigctl status scout; rigctl inbox scout"}

  - name: what needs a person alerts when it is left
    interval: 1m
    input_series:
      - *alpha
      - {series: 'rig_schedule_failures{instance="alpha", host="alpha", entity="scout", schedule="brief"}', values: 2x4 3x25 0}
      - {series: 'rig_effects_unknown{instance="alpha", host="alpha", entity="buyer"}', values: 1x30 0}
      - {series: 'rig_inbox_dead_letters{instance="alpha", host="alpha", entity="scout"}', values: 2x30 0}
      - {series: 'rig_account_held{instance="alpha", host="alpha", account="team"}', values: 1x30 0}
    promql_expr_test:
      - {expr: *firing, eval_time: 6m, exp_samples: []}
      - expr: *firing
        eval_time: 14m
        exp_samples:
          - {value: 1, labels: '{alertname="RigScheduleFailing", severity="warning", entity="scout", schedule="brief"}'}
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {value: 1, labels: '{alertname="RigScheduleFailing", severity="warning", entity="scout", schedule="brief"}'}
          - {value: 1, labels: '{alertname="RigEffectUnknown", severity="warning", entity="buyer"}'}
          - {value: 1, labels: '{alertname="RigDeadLetters", severity="warning", entity="scout"}'}
          - {value: 1, labels: '{alertname="RigAccountHeld", severity="warning", account="team"}'}
      - {expr: *firing, eval_time: 31m, exp_samples: []}

  - name: an agent that cannot work alerts before its mail has waited
    interval: 1m
    input_series:
      - *alpha
      - {series: 'rig_entity_state{instance="alpha", host="alpha", entity="ada", slot="0", state="held"}', values: 1x30 0}
      - {series: 'rig_entity_state{instance="alpha", host="alpha", entity="bob", slot="0", state="starting"}', values: 1x30 0}
      - {series: 'rig_capability_configured{instance="alpha", host="alpha", entity="cy", capability="fetch"}', values: 0x30 1}
      - {series: 'rig_capability_configured{instance="alpha", host="alpha", entity="dee", capability="fetch"}', values: 0x31}
      - {series: 'rig_capability_state{instance="alpha", host="alpha", entity="dee", capability="fetch", state="paused"}', values: 1x31}
      - {series: 'rig_alert_receiver_failing{instance="alpha", host="alpha", receiver="webhook 1"}', values: 1x30 0}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {value: 1, labels: '{alertname="RigAgentHeld", severity="warning", entity="ada"}'}
          - {value: 1, labels: '{alertname="RigAgentNotStarting", severity="warning", entity="bob"}'}
          - {value: 1, labels: '{alertname="RigCapabilityNotConfigured", severity="warning", entity="cy", capability="fetch"}'}
          - {value: 1, labels: '{alertname="RigReceiverFailing", severity="warning", receiver="webhook 1"}'}
      - {expr: *firing, eval_time: 31m, exp_samples: []}
