# A nightly review by Claude Code. It may read the repository and nothing else, and mails you
# what it finds. Put a checkout in ./repo and an API key in ./secrets/anthropic, then try it with
#   rigctl send reviewer "review the README" --wait

entities:
  - name: reviewer
    runtime: claude
    dir: repo
    secrets: {ANTHROPIC_API_KEY: secrets/anthropic}
    policy: {mode: observe}     # Read, Glob and Grep, and Rig's own tools
    caps: {usd_per_day: 5, usd_per_month: 60, run_time: 20m}
    grants: [memory.read, memory.write, inbox, "mail:owner"]
    instructions: |
      You review this repository, one package a night. Your hand-off note says where you
      stopped. Mail the owner each fault that you are sure of, with its file and line, unless
      your memory shows that you have reported it. Then store a new hand-off note: a working
      memory with the key "handoff".
    schedules:
      - {name: nightly, cron: "0 3 * * *", timezone: Europe/Berlin, body: Review the next package.}
