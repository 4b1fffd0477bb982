# Rig's configuration. Check it with "rigd --check", run it with "rigd", and apply
# changes with "rigctl reload". Relative paths start at this file. A line that
# starts with "#~" is a setting to switch on; values shown are the defaults
# unless they are plainly examples.

data_dir: ./data                # stores, logs and owner.token
listen: 127.0.0.1:7420          # the API and /metrics
#~ watchdog: {interval: 5s}      # time between samples of each process tree

# Which events are posted on the board.
#~ bridge:
#~   - {events: [entity.wedged, entity.quarantined, capability.lost], topic: ops}

# More entities, from other files.
#~ include: ["entities.d/*.yaml"]

# Any entity keys, for every entity.
defaults:
  stop_grace: 10s               # between TERM and KILL
  restart: {cooldown: 1s, max_cooldown: 5m, limit: 5, within: 10m}

entities:
  - name: hello
    # A string goes to /bin/sh -c. A list, such as [python3, agent.py], is executed as is.
    command: while true; do echo "hello from $RIG_ENTITY"; sleep 10; done
    #~ instances: 1
    #~ dir: .

    # A run gets PATH, HOME, the locale, TZ, Rig's own RIG_* and what it declares here.
    #~ env: {MODEL: gpt-4.1}
    #~ env_files: [hello.env]
    #~ secrets: {API_KEY: secrets/api-key}   # the file's contents; masked in logs

    # When a live run counts as no longer working, and is restarted.
    wedge:
      grace: 30s                # no rule applies this long after a start
      silent_for: 2m            # no output, beat or WATCHDOG=1
      #~ cpu: {above: 90%, for: 2m}
      #~ rss: {above: 2GiB, for: 10s}
      #~ probe: {http: "http://127.0.0.1:8080/", every: 10s, failures: 3}
      #~ report_only: [cpu]

    #~ memory:
    #~   working: {max_bytes: 32KiB}
    #~   episodic: {max_bytes: 64MiB}        # add max_age: 90d to forget by age
    #~   semantic: {max_bytes: 16MiB}

    # Each is a gauge that reads 1 only while its last proof is younger than "within".
    #~ capabilities:
    #~   - {name: fetch, within: 10m}        # the agent reports proof
    #~   - {name: login, within: 5m, probe: {exec: [./check], every: 1m}}

  # An agent that has no process until it gets mail: rigctl send ada "hello" --wait
  #~ - {name: ada, runtime: claude, instructions: Be brief., caps: {usd_per_day: 5}}

  # An agent that runs elsewhere. Give it a token with "rigctl tokens create --entity laptop".
  #~ - {name: laptop, mode: external}
