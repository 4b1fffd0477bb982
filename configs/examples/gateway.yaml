# A service that is kept running, and restarted when it stops answering. It passes HTTP requests
# to an on-demand agent, for any program on this machine:
#   curl -d "remember: the door code is 4711" http://127.0.0.1:8080/

entities:
  - name: gateway
    command: [python3, gateway.py, "127.0.0.1:8080", notes]
    grants: [inbox, "mail:notes"]
    wedge:
      grace: 5s
      probe: {http: "http://127.0.0.1:8080/alive", every: 5s, failures: 3}
      rss: {above: 200MiB}
    capabilities:
      # Alive is not the same as working: this proves that it can still reach Rig.
      - {name: relay, within: 1m, probe: {http: "http://127.0.0.1:8080/ready"}}

  - name: notes
    mode: on-demand
    input: body
    command: [python3, notes.py]
