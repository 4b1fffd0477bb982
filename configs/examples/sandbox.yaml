# An agent that reads a repository and keeps notes, and can reach nothing else but Rig.
# It needs a repository in /srv/repo, your own reviewer/review.py, and an empty reviewer/notes.
entities:
  - name: reviewer
    command: [python3, review.py]
    dir: reviewer
    sandbox:
      read_only: [/srv/repo]
      writable: [reviewer/notes]
      network: off
      limits: {open_files: 1024, file_size: 1GiB, memory: 2GiB}
