# Rig's configuration, for the system's unit. Apply changes with "rigctl reload", and check them with
# "rigctl doctor". "rigctl init FILE" writes an example with more keys, and the manual has them all.

data_dir: /var/lib/rig/data
listen: 127.0.0.1:7420

# Agents run as the user rig, which can write only in its home, /var/lib/rig.
entities:
#  - name: scout
#    command: [python3, /opt/scout/scout.py]
#    dir: /var/lib/rig/work/scout/{instance}
