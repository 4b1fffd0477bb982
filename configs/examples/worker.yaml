# Three Codex workers on a task queue, each in a directory of its own. Log in once with
#   rigctl exec worker -- codex login
# and give them work with
#   rigctl tasks add chores "Write a script that prunes old logs" --review

accounts:
  - {name: openai, max_runs: 2}   # across the fleet; the rest wait their turn

entities:
  - name: worker
    runtime: codex
    instances: 3
    dir: work/{instance}
    queues: [chores]
    account: openai
    prices: {input: 1.25, cached_input: 0.125, output: 10}   # for a million tokens; use your model's
    caps: {usd_per_day: 20, runs_per_hour: 30}
    instructions: |
      Do the task in your working directory, and test what you write. End with a short account
      of what you changed. If you cannot do it, fail the task with the task tool, and say why.
