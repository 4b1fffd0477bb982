# Alerts for one Rig fleet, which is scraped as the job "rig". See docs/prometheus.md.
#
# In a series, "instance" is the host that reported it and "host" the one that it is about. Every
# survivor reports on a dead host, so no alert keeps "instance": one problem is one alert.
#
# A cause has a shorter "for" than its consequences, so that Alertmanager has it in time to inhibit them.
groups:
  - name: rig
    rules:
      - record: host:rig_scraped:max
        expr: max by (host) (label_replace(up{job="rig"}, "host", "$1", "instance", "(.*)"))

      - record: host:rig_heard:max
        expr: max by (host) (label_replace(rig_fleet_peer_up, "host", "$1", "peer", "(.*)"))

      # A host is up if Prometheus reaches it or any other host hears it.
      - record: host:rig_up:max
        expr: host:rig_scraped:max == 1 or host:rig_heard:max or host:rig_scraped:max

      # Due and not up, and not for lack of another capability. A host that is cut off is believed over
      # its peers, which only know that they do not hear it.
      - record: capability:rig_down:max
        expr: |
          min by (host, entity, capability) (rig_capability_due) == 1
          unless max by (host, entity, capability) (rig_capability_up) == 1
          unless max by (host, entity, capability) (rig_capability_blocked) == 1

      # The watcher

      - alert: RigDeadMansSwitch
        expr: vector(1)
        labels: {severity: none}
        annotations:
          summary: Prometheus and Alertmanager are working.
          action: Send this to a service that calls you when it stops coming.

      - alert: RigNoTargets
        expr: absent(up{job="rig"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Prometheus knows of no host, so nothing is watched.
          action: Check that a discovery URL answers, and that the watcher's token is still good.

      # Hosts

      - alert: RigHostDown
        expr: host:rig_up:max == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Host {{ $labels.host }} does not answer."
          action: "Check the machine, its rigd, and Prometheus's error for it. If it is gone for good: rigctl fleet remove {{ $labels.host }}"

      - alert: RigHostNotScraped
        expr: host:rig_heard:max == 1 unless host:rig_scraped:max == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Host {{ $labels.host }} is up, but Prometheus cannot scrape it, so its agents are not watched."
          action: Give it a tls.listen, or see Prometheus's list of targets for the error.

      - alert: RigHostCutOff
        expr: |
          host:rig_scraped:max == 1 and (
            host:rig_heard:max == 0
            or (max by (host) (rig_fleet_store_up) == 0 and on () max(rig_fleet_store_up) == 1)
          )
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Host {{ $labels.host }} is up, but cut off from the other hosts or from their store."
          action: Run "rigctl fleet" there, and check the network between the hosts.

      - alert: RigQuorumLost
        expr: max(rig_fleet_store_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No host can use the shared store, so mail, tasks and movable agents have stopped.
          action: Bring back a majority of rqlite's voters. "rigctl fleet" says how many answer.

      # The alerts above say why a host that is not scraped proves nothing, and why one without the store cannot use it.
      - alert: RigHostCapabilityDown
        expr: |
          capability:rig_down:max{entity=""}
          and on (host) host:rig_scraped:max == 1
          unless (capability:rig_down:max{capability=~"loom|agora|bridge"} and on (host) rig_fleet_store_up == 0)
        for: 2m
        labels:
          severity: '{{ if eq $labels.capability "backup" "telegram" }}warning{{ else }}critical{{ end }}'
        annotations:
          summary: "Host {{ $labels.host }} has no fresh proof of {{ $labels.capability }}."
          action: rigctl capabilities; rigctl doctor

      - alert: RigDiskLow
        expr: min by (host) (rig_data_dir_free_bytes) <= 512 * 1024 * 1024
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Host {{ $labels.host }} has {{ $value | humanize1024 }}B free for its data."
          action: Free some space. On a full disk, output is dropped and writes fail.

      - alert: RigConfigRejected
        expr: min by (host) (rig_config_last_reload_successful) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Host {{ $labels.host }} refused its configuration, and would not start with it."
          action: Run "rigd --check" there, mend the file, and reload.

      - alert: RigReceiverFailing
        expr: max by (receiver) (rig_alert_receiver_failing) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Rig's own alerts do not reach {{ $labels.receiver }}."
          action: rigctl alerts test

      - alert: RigFleetHalted
        expr: max(rig_fleet_halted) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The whole fleet is halted.
          action: rigctl resume

      # Agents

      - alert: RigCapabilityDown
        expr: capability:rig_down:max{entity!=""}
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.entity }} has no fresh proof of {{ $labels.capability }}."
          action: "rigctl capabilities {{ $labels.entity }}"

      # A wedge that is cured by a restart can come and go between two scrapes, and shows only in the counter.
      - alert: RigAgentWedged
        expr: group by (entity) (rig_entity_wedged == 1 or increase(rig_entity_wedges_total[15m]) > 0)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.entity }} is wedged, or was in the last 15 minutes."
          action: "rigctl events {{ $labels.entity }} --type entity.wedged"

      # The range bridges the tries that a quarantined agent is given.
      - alert: RigAgentQuarantined
        expr: group by (entity) (max_over_time(rig_entity_state{state="quarantined"}[2m]) == 1)
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.entity }} keeps failing, and is quarantined."
          action: "rigctl logs {{ $labels.entity }}; rigctl restart {{ $labels.entity }}"

      - alert: RigAgentHeld
        expr: group by (entity) (rig_entity_state{state="held"} == 1) unless on () max(rig_fleet_halted) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.entity }} is held, by a cap, its account or a halt."
          action: "rigctl status {{ $labels.entity }}"

      - alert: RigAgentNotStarting
        expr: group by (entity) (rig_entity_state{state="starting"} == 1) unless on () max(rig_fleet_store_up) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.entity }} does not get started."
          action: "rigctl status {{ $labels.entity }}"

      - alert: RigCapabilityNotConfigured
        expr: |
          group by (entity, capability) (rig_capability_configured == 0 unless ignoring (state) rig_capability_state{state="paused"} == 1)
          unless on (entity, capability) capability:rig_down:max
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.entity }} lacks a command, a secret or an endpoint for {{ $labels.capability }}."
          action: "rigctl capabilities {{ $labels.entity }}"

      - alert: RigAccountHeld
        expr: max by (account) (rig_account_held) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The model account {{ $labels.account }} is rate limited, or needs a login."
          action: "rigctl accounts; after a login, rigctl accounts resume {{ $labels.account }}"

      - alert: RigScheduleFailing
        expr: max by (entity, schedule) (rig_schedule_failures) >= 3
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The schedule {{ $labels.schedule }} of {{ $labels.entity }} has failed {{ $value }} times in a row."
          action: "rigctl schedules show {{ $labels.entity }} {{ $labels.schedule }}"

      # What waits

      - alert: RigMailWaiting
        expr: max by (entity) (rig_inbox_oldest_age_seconds) > 3600
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Mail has waited {{ $value | humanizeDuration }} for {{ $labels.entity }}."
          action: "rigctl status {{ $labels.entity }}; rigctl inbox {{ $labels.entity }}"

      - alert: RigTaskWaiting
        expr: max by (queue) (rig_tasks_oldest_age_seconds) > 3600
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "A task has waited {{ $value | humanizeDuration }} in the queue {{ $labels.queue }}."
          action: "rigctl tasks {{ $labels.queue }}"

      - alert: RigApprovalWaiting
        expr: max by (entity) (rig_approvals_oldest_age_seconds) > 1800
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.entity }} has waited {{ $value | humanizeDuration }} for an approval."
          action: rigctl approvals

      - alert: RigEffectUnknown
        expr: max by (entity) (rig_effects_unknown) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.entity }} does not know whether an outside effect happened, and will not repeat it."
          action: Find out, and say so with "rigctl effects settle".

      - alert: RigDeadLetters
        expr: max by (entity) (rig_inbox_dead_letters) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Mail to {{ $labels.entity }} has run out of attempts."
          action: "rigctl inbox {{ $labels.entity }} --dead"
