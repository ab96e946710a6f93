# How a2d2 works on this project. Commit this file; edits apply from a task's next turn, models from its next handoff.
# Keys, providers, forges and the sandbox belong in your own file, ~/.a2d2/config.yaml.

# One model for every role, as provider/model.
# model: ollama/qwen3

# When a person must approve the move to a stage: always, once or never.
# reviews: {to-tickets: once, implement: once}

# Under `workspace`, `setup` installs the dependencies, with network, and `check` tests a commit before it is pushed,
# with none. With neither, a2d2 works both out from the base branch. Try them with: a2d2 check
