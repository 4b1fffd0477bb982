# The demo's fleet. The times are seconds where a real fleet would have minutes.
host: demo
watchdog: {interval: 500ms}
bridge:
  - {events: [entity.wedged, entity.quarantined, capability.lost], topic: ops}

defaults:
  stop_grace: 1s
  restart: {cooldown: 2s, max_cooldown: 8s, limit: 20}
  wedge:
    grace: 1s
    cpu: {above: 25%, for: 4s}
    rss: {above: 100MiB, for: 1s}

entities:
  - name: archivist             # files what the analyst concludes, and leaks
    command: [./agent, archivist]

  - name: analyst               # judges what the scout reports, and spins
    command: [./agent, analyst]
    after: [archivist]
    capabilities:
      - {name: analyse, within: 4s}

  - name: scout                 # reports the machine's load, and just works
    command: [./agent, scout]
    after: [analyst]
    wedge: {silent_for: 30s}
