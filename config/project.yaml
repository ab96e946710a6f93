# How a2d2 works on this project. Commit this file; edits apply from a task's next turn.
# Keys, providers, forges and the sandbox belong in your own file, ~/.a2d2/config.yaml.

workspace:
  # Runs once in each task's fresh clone, with network. It must fetch all that the tests need.
  # {setup}

  # Must pass before anything is pushed. It runs in the sandbox, which has no network by default.
  # {check}

  # The branch to start from and merge into, if not the repository's default.
  # base: develop

# One model for every role, as provider/model.
# model: ollama/qwen3

# When a person must approve the move to a stage: always, once or never.
# reviews: {to-tickets: once, implement: once}
