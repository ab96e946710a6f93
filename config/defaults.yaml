# Every setting, with its default. Your $A2D2_HOME/config.yaml goes over this, and a project's
# .a2d2/config.yaml over that. Mappings merge and lists replace.

# ---- Only in your own file: these say where keys and code go.

# Where models are served. A route is `provider/model`. With no `model` or `roles`, the
# `default_models` of the providers whose keys are set are tried in this order.
providers:
  anthropic:
    api: anthropic
    base_url: https://api.anthropic.com
    api_key_env: ANTHROPIC_API_KEY
    default_models: {ceo: claude-opus-5-5, engineer: claude-sonnet-5-5, reviewer: claude-opus-5-5}
  openai:
    api: openai-responses
    base_url: https://api.openai.com/v1
    api_key_env: OPENAI_API_KEY
    default_models: {ceo: gpt-6.3-astra, engineer: gpt-6.2-sol, reviewer: gpt-6.3-astra}
  deepseek:
    api: openai
    base_url: https://api.deepseek.com
    api_key_env: DEEPSEEK_API_KEY
    default_models: {ceo: deepseek-v4-pro, engineer: deepseek-flash, reviewer: deepseek-v4-pro}
  openrouter:
    api: openai
    base_url: https://openrouter.ai/api/v1
    api_key_env: OPENROUTER_API_KEY
    default_models: {ceo: anthropic/claude-opus-5.5, engineer: anthropic/claude-sonnet-5.5, reviewer: anthropic/claude-opus-5.5}
  ollama:
    api: openai
    base_url: http://127.0.0.1:11434/v1
  # Coding agents, as in `claude-code/default`. Each gets the first of its `login_env` that is set.
  claude-code:
    api: acp
    command: [claude-agent-acp]
    install: npm install -g @agentclientprotocol/claude-agent-acp  # on Node 22 or later
    login_env: [CLAUDE_CODE_OAUTH_TOKEN, ANTHROPIC_API_KEY]
    env:
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
      ENABLE_TOOL_SEARCH: "false"  # or it has to search for a2d2's tools
    files:
      # It then asks a2d2 for permissions, and pays no second model to decide them.
      .claude/settings.json: '{"permissions": {"defaultMode": "default"}}'
  codex:
    api: acp
    command: [codex-acp]
    install: npm install -g @agentclientprotocol/codex-acp
    login_env: [CODEX_API_KEY, OPENAI_API_KEY]
    env:
      DEFAULT_AUTH_REQUEST: '{"methodId": "api-key"}'
      INITIAL_AGENT_MODE: agent-full-access  # a2d2's sandbox is already around it
      NO_BROWSER: "1"
    files:
      .codex/config.toml: |
        allow_login_shell = false                 # a login shell loses the project's PATH
        cli_auth_credentials_store = "ephemeral"  # or it saves the key, and keeps it when you replace it
        features.shell_snapshot = false           # a snapshot holds the key too
        features.plugins = false
        check_for_update_on_startup = false
        analytics.enabled = false
  gemini:
    api: acp
    command: [gemini, --acp]
    install: npm install -g @google/gemini-cli
    login_env: [GEMINI_API_KEY]
    env:
      GEMINI_CLI_TRUST_WORKSPACE: "true"  # or it loads none of a2d2's tools
      GEMINI_CLI_NO_RELAUNCH: "true"      # or it starts twice
    files:
      .gemini/settings.json: |
        {"privacy": {"usageStatisticsEnabled": false},
         "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}}
  opencode:
    api: acp
    command: [opencode, acp]
    install: npm install -g opencode-ai
    login_env: [ANTHROPIC_API_KEY, OPENAI_API_KEY, DEEPSEEK_API_KEY, OPENROUTER_API_KEY]
    env:
      OPENCODE_DISABLE_AUTOUPDATE: "1"
    files:
      # Or its default model is a free one of its own service, whatever key it has.
      .config/opencode/opencode.json: '{"disabled_providers": ["opencode"], "share": "disabled"}'

# Forges other than github.com, such as {kind: gitea, url: "https://git.example.org", token_env: GITEA_TOKEN}.
forges: []

# Where the model's commands run.
sandbox:
  kind: bubblewrap  # bubblewrap; command (your own launcher); none (they run as you)
  command: []       # the launcher and its arguments, for `kind: command`
  network: ask      # for the model's commands: ask, never or always
  read: []          # more paths that commands may read
  env: []           # names of more environment variables that commands get
  allow: []         # hosts that the model's commands may reach unasked; one on this machine needs its port
  max_processes: 4096  # of one sandbox, threads included
  max_memory_mb: null  # of one sandbox; null is three quarters of the machine's

# Where to send notifications, as Apprise URLs such as ntfy://TOPIC.
notify: []

temporal:
  address: null       # host:port of your cluster; null runs the embedded server
  namespace: default
  accept_open_server: false  # true: where the embedded server cannot be kept from other users, run it anyway

journal:
  url: null  # postgresql://USER@HOST:PORT/DATABASE; null is SQLite in the home folder

# The first two matter only among several machines, which share `temporal.address` and a PostgreSQL `journal.url`.
machine:
  max_tasks: 8             # with this many tasks at work it is given no new one; 0: only those started here
  gone_after_seconds: 300  # the tasks of a machine that is silent for this long move to another
  frozen_after_seconds: 60 # the service replaces a worker that is silent for this long
  metrics_address: null    # IP:PORT at which the worker serves Prometheus metrics
  cache_gb: 20             # beyond this size, the cached environments that were used longest ago are removed

# A relay passes on the forge's webhooks, so that tasks hear of events at once.
relay:
  url: null    # its address, which is sent your forge token; null polls
  forge: null  # the URL of the forge that it serves; null is the only entry of `forges`, else github.com
  webhook_secret_env: A2D2_WEBHOOK_SECRET  # for `a2d2 relay`: the variable that holds the webhooks' secret

# Commits are signed outside the sandbox: with this key, or else as your git settings say (`commit.gpgsign`).
signing:
  enabled: true  # false: never sign
  key: null      # the path of an SSH key, or the ID of a GPG key

# MCP servers on stdio, whose tools the model can unlock. They run as you, outside the sandbox:
#   docs: {command: [docs-server, --stdio], env: [DOCS_TOKEN]}
mcp_servers: {}

# Your skills, each a <name>/SKILL.md. A project's own are in its .agents/skills.
skills_root: ~/.agents/skills

# ---- In your file or the project's.

# One route for every role that `roles` leaves out. It beats the `roles` of an earlier file.
model: null

# What a2d2 cannot look up about a route. Prices are dollars per million tokens:
#   local/small: {context_window: 32000, price: {input: 1.0, cached: 0.1, output: 5.0}}
# Its `silence_seconds` (600) is how long a request may send no content.
models: {}

# The candidates of ceo, engineer, reviewer and consult. The first usable one is taken:
#   engineer: [{route: local/large, reasoning_effort: high}, local/small]
roles: {}

# A list of your own replaces this one, and gives each stage an `instruction`. These take theirs from stages/.
# `review` is when a person must approve a switch to the stage, `edits` whether changes made in it are kept,
# and `delivers` whether it may open the pull request.
stages:
  - name: grill
    summary: Read the code, and settle with a person what the issue leaves open.
    <<: &thinking {role: ceo, review: never, edits: false, delivers: false}
  - name: to-spec
    summary: Write down the behaviour to build and how it will be tested.
    <<: *thinking
  - name: to-tickets
    summary: Cut an approved specification into small steps that each leave the tests passing.
    <<: *thinking
    review: once
  - name: implement
    summary: Make the change, test first.
    role: engineer
    review: once
    edits: true
    delivers: false
  - name: code-review
    summary: Judge the change against the approved plan, then deliver it or send it back.
    role: reviewer
    review: never
    edits: false
    delivers: true
  - name: prototype
    summary: Answer one design question with throwaway code.
    <<: &aside {<<: *thinking, on_road: false}
  - name: handoff
    summary: Write up where the work stands for whoever takes it over.
    <<: *aside
  - name: triage
    summary: Find out whether a raw report is real, new and ready to work on.
    <<: *aside
  - name: diagnosing-bugs
    summary: Reproduce a bug whose cause is unknown, and prove the cause.
    <<: *aside
  - name: wayfinder
    summary: Map a goal that is too large or vague to specify, and choose its first part.
    <<: *aside
  - name: improve-codebase-architecture
    summary: Find the restructuring that would pay best.
    <<: *aside
  - name: domain-modeling
    summary: Settle what the project's words mean and which rules always hold.
    <<: *aside
  - name: codebase-design
    summary: Design a module's interface and where it is tested.
    <<: *aside

# Changes only the stages' `review` (always, once or never): {to-tickets: never}, or one word for all.
reviews: {}

# Changes only the stages' `role`: {to-tickets: engineer}. A later file's own `stages` beat it.
stage_roles: {}

# Where a task starts; null is the first stage.
initial_stage: null

# From this context size, a switch of stage goes through a handoff even within one role; null: every switch does.
min_handoff_tokens: 40000

# A reminder to move on, given only once a condition holds.
stage_guidance:
  text: null          # may use {{stage_current}} and {{stage_targets}}; null is the packaged wording
  after_tokens: null  # from this context size
  after_turns: null   # after this many turns of one conversation

tools:
  bootstrap: auto                     # begin with only the shell and the editor: true, false or auto
  promote_on: either                  # what ends that: tool-call, assistant-message or either
  after_handoff: [read, write, edit]  # what a successor has from the start as well
  include_subagents: false            # whether subagents bootstrap too

focus:
  max_depth: 20       # open goals in one conversation
  history_limit: 100  # completed goals kept
  prune_days: 0       # remove the stacks of done tasks after this many days; 0: never

runtime:
  rotate_tokens: 150000         # hand off at this context size, or 75% of the window if less; null: never by size
  max_auto_turns: 8             # hand off after this many automatic turns in one conversation
  max_failures: 3               # block after this many failures, or turns with no progress, in a row
  command_timeout_seconds: 600  # how long one command may run

# Checked before each model call; null is no limit. A model with no price counts only towards the calls.
budget:
  task_usd: 20      # for one task, with all its conversations and retries; reaching it blocks the task
  task_calls: 2000
  daily_usd: 100    # for all tasks together; reaching it makes them wait until local midnight

workspace:
  base: null      # the branch to start from and merge into; null is the repository's default
  auto: true      # with neither `setup` nor `check`, work out what follows from the base branch
  packages: []    # from conda-forge, such as redis-server or nodejs=22
  setup: null     # a shell command that installs the project's dependencies, with network
  check: null     # a shell command, or a list of them, that tests a commit before it is pushed
  env: {}         # variables for every command; a value may use $PWD, $HOME, $PATH and $CONDA_PREFIX
  services: {}    # servers that the tests need: {redis: {command: "redis-server --save ''", ready: redis-cli ping}}
  setup_timeout_seconds: 1800
  signoff: false  # add Signed-off-by to commits

# How a pull request is opened. What people change afterwards stands.
pull_request:
  draft: false
  labels: []     # names of the repository's labels
  reviewers: []  # logins, or ORGANIZATION/TEAM

panel:
  warn_tokens: 150000       # the context gauge turns amber at this size
  critical_tokens: 1000000  # and red at this one, or at 90% of the window

watch:
  poll_seconds: 20              # how often to ask the forge for news
  no_checks_after_seconds: 120  # a commit with no CI result after this long has "no checks"
  batch_seconds: 30             # how long to collect a reviewer's comments before working on them
  max_fix_rounds: 5             # further rounds of fixing the pull request each wait for a person
  bots: []                      # review bots whose findings start a fix round, such as "coderabbitai[bot]"
  remind_after_days: 3          # reviewers are reminded, once, of a green pull request; null for never
  merge_check_seconds: 3600     # when the base moves, the check runs on the merge at most this often; null for never
  after_merge_days: 14          # how long to look out for a revert or a reopened issue; null for not at all

# Of reviews, comments and notifications: en or zh.
language: en
