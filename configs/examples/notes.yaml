# An agent in Python that needs no model and no package.
#   rigctl send notes "remember: the door code is 4711" --wait
#   rigctl send notes "what is the door code?" --wait

entities:
  - name: notes
    mode: on-demand
    input: body
    command: [python3, notes.py]
