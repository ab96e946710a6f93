# `language: zh` lays this over wording.yaml. What only models read stays in English, and commands stay as typed.

more: "{shown}，另有 {count} 项"
unpushed: 从未推送的工作，位于 {git_refs}
unpushed_files: 从未推送的工作，涉及 {files}

reason:
  review:
    switch: '请审批是否进入 {to} 阶段：a2d2 approve {ref}，或 a2d2 reject {ref} "修改意见"'
    rotation: '请审批交接文档（可先修改）：a2d2 approve {ref}，或 a2d2 reject {ref} "修改意见"'
    network: '请审批一条需要联网的命令：a2d2 approve {ref}，或 a2d2 reject {ref} "修改意见"'
    ci: 'CI 文件有改动，推送前请审批：a2d2 approve {ref}，或 a2d2 reject {ref} "修改意见"'
    setup: '依赖清单有改动，请审批是否重新安装：a2d2 approve {ref}，或 a2d2 reject {ref} "修改意见"'
    check: '检查未通过，但基线分支上同样未通过。仍要创建 PR 吗？a2d2 approve {ref}，或 a2d2 reject {ref} "修改意见"'
    content: '提交中有大文件、大量文件或疑似凭据，推送前请审批：a2d2 approve {ref}，或 a2d2 reject {ref} "修改意见"'
    duplicate: "已有未关闭的 pull request 在处理该 issue。仍要处理：a2d2 approve {ref}；终止：a2d2 end {ref}"
  reopened: 已批准的文件为空或不存在，请写好后重新批准。{reason}
  question: '请回答问题：a2d2 say {ref} "回答"'
  wait_human: |
    等待你的回复：a2d2 say {ref} "消息"
    {note}
  dismissed: '审批已搁置。请说明接下来怎么做：a2d2 say {ref} "消息"'
  wait_pull: "PR #{number} 正在等待检查、评审和合并。等待不产生费用。"
  wait_others: 正在等待子代理、子任务或所关注的 PR。等待不产生费用。
  held_up: 子代理 {id} 暂时受阻。{reason}
  lent: 子代理 {id} 正在工作副本中工作。
  completed: 验收已完成。
  fix_unchanged: '本轮修复没有任何改动。先用 a2d2 log {ref} 查看原因，再运行：a2d2 say {ref} "消息"'
  fix_limit: 经过 {rounds} 轮修复，PR 仍需修改。如允许再修一轮：a2d2 resume {ref}
  delay: 将于 {until} 自动重试。{cause}
  rotating: 会话 {number} 正在接手（{step}）。
  paused: 已由 {by} 暂停。如需继续：a2d2 resume {ref}
  paused_by_model: |
    已由模型暂停。如需继续：a2d2 resume {ref}
    {note}
  issue_closed: Issue 已关闭。如仍要继续：a2d2 resume {ref}；如要彻底终止：a2d2 end {ref}
  pull_closed: "PR #{number} 未合并即被关闭。如需继续：a2d2 resume {ref}；如要彻底终止：a2d2 end {ref}"
  merged: "PR #{number} 已合并。"
  clone_kept: "{reason}工作副本已保留，因为其中有{unpushed}。"
  ended: 已由 {by} 终止。如需重新开始：a2d2 start {ref} --again
  gave_way: "已由 {by} 终止，因为另一个 pull request 在处理该 issue。如需重新开始：a2d2 start {ref} --again"
  stood_down: "该 issue 已因 #{number} 的合并而关闭，任务已终止。"
  stood_down_with_pull: "该 issue 已因 #{number} 的合并而关闭，任务已终止。任务自己的 pull request #{own} 仍未关闭，请自行关闭或合并。"
  ended_by_model: |
    已由模型终止。如需重新开始：a2d2 start {ref} --again
    {note}

blocked:
  problem: |
    {cause}
    解决后请运行：a2d2 resume {ref}
  failures: |
    连续失败 {count} 次。最近一次：{cause}
    如需重试：a2d2 resume {ref}
  stalled_turns: |
    模型连续 {count} 轮没有进展。查看原因：a2d2 log {ref}
    用 a2d2 say 给出指引，或用 a2d2 set --model 更换模型，然后继续：a2d2 resume {ref}
  stalled_rotations: |
    连续 {count} 个会话毫无进展便已交接。查看原因：a2d2 log {ref}
    用 a2d2 say 或 a2d2 set 加以调整，然后继续：a2d2 resume {ref}

cause:
  adopted_closed: PR 已关闭或其分支已删除，因此没有推送。请先重新打开它。
  repeating: 模型重复了 {count} 次相同的 {tool} 调用，结果也都相同。请用 a2d2 say 给出指引，或用 a2d2 set --model 更换模型。
  opening_past_target: 仅 issue 和已批准的文本就占 {tokens} 个 token，而交接阈值是 {target}，交接无济于事。请精简 issue 后运行 a2d2 recover，或用 a2d2 set --rotate-tokens 或 --model 留出更多空间。
  opening_overflows: 仅 issue 和已批准的文本就约占 {tokens} 个 token，超出了 {route} 的上下文窗口（{window}）。请精简 issue 后运行 a2d2 recover，或用 a2d2 set --model 换用窗口更大的模型。
  budget_usd: 任务已调用模型 {calls} 次，花费 ${usd}，预算为 ${limit}。如需调整总预算：a2d2 resume {ref} --budget-usd {more}
  budget_calls: 任务已调用模型 {calls} 次，上限为 {limit} 次。如需调整总次数：a2d2 resume {ref} --budget-calls {more}
  budget_daily: 今日花费 ${usd}，已达到 `budget.daily_usd`（${limit}）。如需提前继续，请调高该值后运行：a2d2 resume {ref}
  disk_full: "{path} 所在的磁盘已满，请腾出空间。"
  bad_advice: "{route} 两次都没有给出有效的回答（{fault}）。请在 `roles.consult` 下换一个模型，或列出所有可选操作：a2d2 next {ref} --moves"
  declined: |-
    {cause}
    请用 a2d2 set --model 换用其他模型，或用 a2d2 recover 改用新对话。
  empty_reply: "{route} 的回复为空。"
  truncated_reply: "{route} 的回复未写完就达到了输出上限。"
  setup_timed_out: "[运行 {seconds} 秒后停止，这是 `workspace.setup_timeout_seconds` 的上限]"
  check_timed_out: "[运行 {seconds} 秒后停止，这是 `runtime.command_timeout_seconds` 的上限]"
  no_recipe: |
    a2d2 没有找到能为此项目搭建环境的配方。

    {cause}

    请在 .a2d2/config.yaml 中写明 `workspace.setup` 和 `workspace.check`，并用 `a2d2 check` 试运行；或设置 `workspace.auto: false`，两者都不用。
  setup_failed: |
    `workspace.setup` 执行失败：{command}
    {output}

check:
  report: |
    {summary}

    {output}
  passed: 通过。
  passed_tests: 通过，共 {passes} 个测试。
  failed: 未通过。
  failed_tests: 未通过：{passes} 个测试通过，{count} 个失败（{tests}）。
  no_test: 没有运行任何测试。
  not_run: 无法运行：{cause}
  new_failures: 这些测试失败，而在基线分支上没有失败：{tests}

merge_check:
  running: "{base} 有新提交，正在检查"
  passed: 与 {base}（{commit}）合并后通过
  failed: 与 {base}（{commit}）合并后失败
  fails_on_base: 与 {base}（{commit}）合并后失败，{base} 本身也同样失败
  conflict: 未运行：分支与 {base}（{commit}）冲突
  no_check: 未运行：{base}（{commit}）没有检查命令
  manifests: 未运行：与 {base}（{commit}）合并后的依赖清单尚未获批准
  interrupted: "{base}（{commit}）没有结果：环境搭建失败，或检查未能完成"
  not_run: 未能运行，稍后重试：{cause}

setup_log:
  setting_up: |
    正在搭建环境
    $ {command}
  checking: 正在检查基线分支，{commit}
  checking_change: 正在检查改动，{commit}
  checking_merge: 正在检查与 {base} 的合并结果，{commit}
  checking_tests: 正在检查基线分支 {commit}，仅加入本次改动的测试
  checked_before: 这些文件已检查过，沿用当时的结果。
  repairing: 配方未通过验证，由 {route} 修正，最多调用 {calls} 次。
  repaired: 模型的配方效果更好，已为此仓库保存。
  not_repaired: 模型没有找到更好的配方。

doing:
  environment: 正在搭建环境
  base_check: 正在检查基线分支
  set-up: 正在按改动后的依赖清单安装，然后运行检查
  set_up: 正在准备工作副本
  keep: 正在保存改动
  sync: 正在基于他人推送的提交生成提交
  check: 正在运行检查
  review: 正在发起对提交的审批
  push: 正在推送并创建 PR

subject:
  switch: 进入 {to} 阶段
  rotation: 交接文档
  network: 联网命令
  ci: CI 文件的改动
  setup: 按改动后的依赖清单安装
  check: 在检查未通过时创建 PR
  content: 推送可能不应进入仓库的文件
  duplicate: 处理已有未关闭 pull request 的 issue

concern:
  large_file: "- {path} 有 {amount} MB。"
  many_files: "- 改动涉及 {amount} 个文件，多数位于 {path}。"
  credential: "- {path} 第 {amount} 行疑似含有凭据（{what}）。"
  more: "- 还有更多同类内容未列出。"

review:
  duplicate: |
    该 issue 已有未关闭的 pull request：

    {pulls}

    尚未调用任何模型。如果想改为接手完成某个 pull request，请终止本任务，然后运行 `a2d2 start {url}`，或在它下面评论 `/a2d2 start`。
  duplicate_pull: "- {url} ，作者 {author}：{title}"
  network: |
    {command}

    模型给出的理由：{reason}

    联网后，这条命令及其运行的工作副本中的任何文件，都能访问互联网和局域网，但不能访问本机。批准后，安装命令也可以按这条命令留下的依赖清单运行。
  setup: |
    改动涉及 {files}。要检查它，必须联网并用改动后的文件重新运行安装命令：

    {command}

    {patch}
  check: |
    检查在此改动和基线分支上都未通过，而报告无法说明原因是否相同。仍要创建 PR 吗？PR 中会注明这一点。

    **此改动：** {change}

    **基线分支：** {base}
  recipe: |
    ### 环境

    a2d2 找到的配方在基线分支上未通过，因此由模型为此仓库写了这份配方。要保留或修改它：`a2d2 init`。

    {recipe}
  ci: |
    这些文件一经推送，CI 就会带着仓库的密钥运行它们。

    {patch}

receipt:
  approved: 已批准：{subject}。
  rejected: 已驳回：{subject}。你的意见会转给模型。
  dismissed: '审批已搁置。请说明接下来怎么做：a2d2 say {ref} "消息"'
  answered: 你的回答会转给模型。
  said: 模型完成当前步骤后会收到你的消息。
  kept: 消息已保存，任务继续后送达：a2d2 resume {ref}
  kept_for_delay: 任务正在等待限额或故障解除，继续后模型会收到你的消息。
  late_answer: 问题 {question} 已不再等待回答，你的文字将作为普通消息处理。{note}
  review_open: |
    {note}
    审批 {review} 仍未处理，模型会等到它有结果再继续：a2d2 status {ref}
  question_open: |
    {note}
    问题 {question} 仍未回答，模型会等到它有回答再继续：a2d2 status {ref}
  aside: 模型会单独作答，不影响任务。
  on_the_side: 该会话已经交接，它会单独作答，不影响任务。
  paused: 已暂停。如需继续：a2d2 resume {ref}
  resumed: 已继续。
  budget_usd: "{note}总预算现为 ${limit}。"
  budget_calls: "{note}总预算现为 {limit} 次模型调用。"
  budget_shared: "{note}共用这份预算且因它而停止的任务也会继续。"
  not_stopped: 任务并未停止，无需恢复。
  still_delayed: 任务正在等待限流或服务故障结束，届时会自动继续。
  ended: 已终止。工作副本和分支 {branch} 均保留，issue 不会关闭。
  gave_way: 任务已终止，issue 保持打开。要接手另一个 pull request，请用它的地址运行 `a2d2 start`。
  ended_adopted: 已终止。工作副本已保留，PR 保持原样。
  ordered: 已保存，当前步骤结束后生效。
  switched: 正在切换到 {stage} 阶段。
  same_stage: 任务已处于 {stage} 阶段。
  rotating: 正在交接给会话 {number}。
  set: 已修改，从下一次模型调用起生效。

refused:
  over: 任务已结束。如需重新开始：a2d2 start {ref} --again
  backlog: 等待模型处理的内容太多。请等它处理完再发送。
  no_conversation: 没有会话 {number}。最新的是会话 {latest}。
  empty: 消息为空。
  no_review: 当前没有待审批的事项。查看任务状态：a2d2 status {ref}
  review_closed: 审批 {review} 已结束。查看任务状态：a2d2 status {ref}
  empty_draft: 待审批的文件为空或不存在，因此没有批准任何内容，审批已重新开启。随批准发送的留言会保留给模型。
  other_run: 这条命令针对的是该任务的另一次运行。查看本次运行的状态：a2d2 status {ref}
  nobody_to_ask: 任务的会话尚未开始，暂时无法提问。请稍后再试。
  review_replaced: 审批 {review} 已被 {current} 取代，请先阅读后者：a2d2 status {ref}
  resume_review: '有事项待审批，resume 不能代替审批。请用 a2d2 approve {ref}，或 a2d2 reject {ref} "修改意见"'
  dismiss_duplicate: "任务尚未开始，没有可搁置的内容。继续：a2d2 approve {ref}；终止：a2d2 end {ref}"
  not_set_up: 任务还没有会话，无可交接。
  mid_succession: 交接正进行到一半，请先让它完成：a2d2 resume {ref}
  clear_alone: 使用 --clear 时不写交接文档，因此不能同时指定重点或 --hold。
  hold_in_review: 已有事项待审批。请先处理，或在交接时去掉 --hold。

images:
  left_out: 模型没有看到图片 `{name}`：{cause}。
  too_many_in_text: 每段文字只获取前 {limit} 张图片
  too_many_in_task: 每个任务最多获取 {limit} 张图片
  not_taken: "`{route}` 不接受图片"
  refused: "`{route}` 拒绝了包含该图片的请求"
  conversation_full: 对话中的图片已达到单次请求的上限，下次交接后恢复
  message_full: 这条消息的图片超出了模型上下文的容量

warning:
  duplicates_unknown: "无法查询是否已有 pull request 在处理该 issue，任务将直接继续。{cause}"
  no_images: "该 issue 含有图片，但 `{route}` 不接受图片，只会被告知图片存在。请用文字描述、改用其他模型，或在 `models` 下为它设置 `images: true`。"
  network_refused: 沙箱拒绝了到 {hosts} 的连接。要允许某个主机，请把它加入你自己设置中的 `sandbox.allow`。
  fork: "{account} 无权推送到 {repository}，分支将推送到 fork 仓库 {fork}。该账号可能查不到谁有写权限。维护者的评审和评论仍会交给模型，但命令和批准请在这里发出。"
  imported: 任务将接着 {source} 的交接文档继续，从 {stage} 阶段开始，使用 {base} 的全新工作副本。
  nothing_to_fix: '没有未通过的检查，也没有待处理的评审，模型会等到有变化再工作。如有要求：a2d2 say {ref} "消息"'
  other_base: 这个 PR 的目标分支是 {base}，因此安装命令和指引文件都取自该分支。
  cannot_merge: 按目前的规则，它的 PR 将无法合并。{cause} 如要终止任务：a2d2 end {ref}
  missing_part: 工作副本不完整。{part}
  no_tests: 没有看起来像测试的文件，推送前可能不会运行任何测试。`a2d2 check` 会显示将要运行的内容。
  no_setup: "未设置 `workspace.setup`，项目依赖不会被安装。启用 `workspace.auto` 且不设置 `check` 时，a2d2 会自行找出两者。"
  no_check: "未设置 `workspace.check`，推送前不会运行任何测试。启用 `workspace.auto` 且不设置 `setup` 时，a2d2 会自行找出两者。"
  no_price: "{route} 的价格未知，美元预算对它不起作用。可在 `models` 下设置价格。"
  call_limit: "限制此任务的是 `budget.task_calls`：调用模型 {calls} 次后即停止。"
  no_call_limit: "`budget.task_calls` 为 null，此任务的模型调用次数没有上限。请将它设为一个数字。"
  external_agent: "{route} 是外部智能体。它的沙箱可以访问你的网络，每次提示只算一次调用，美元预算只计入它自己报告的花费（订阅不计美元）。"
  no_alerts: 所用的托管平台账号是你本人的，而平台不会就你自己的评论发通知，所以任务等待时你收不到提醒。请设置 `notify`。
  bad_notify: "`notify` 的第 {place} 项不是 Apprise 能识别的 URL，不会收到通知。"
  same_model: engineer 和 reviewer 用的都是 {route}。在 `roles` 下改用不同的模型，能发现更多问题。

move:
  continue: 当前会话继续，保留全部历史。
  subagent: 请模型把一项工作交给子代理，自己的历史不变。
  compact: 模型写出交接文档，由新会话在同一阶段接着做。
  clear: 新会话只带着 issue、已批准的文本和维护者的留言开始。文件保持原样。
  handoff: 任务不经审批进入 {stage} 阶段，当前会话继续。
  handoff_across: 任务不经审批进入 {stage} 阶段，由新的 {role} 会话凭交接文档接手。
  init: 在项目目录中运行，它会给出安装和检查命令的建议。AGENTS.md 需要你自己编写。
  approves: 这会批准当前待审批的事项。
  refuses: 这会驳回当前待审批的事项。
  answers: 这会被当作你对当前问题的回答。
  held: 任务仍处于停止状态，如需继续：a2d2 resume {ref}

setup:
  no_context: 项目中没有以下任何文件：{files}。
  no_check: "未设置 `workspace.check`。"

pull:
  body: |
    {body}

    Closes #{number}

    ---
    ### a2d2 的检查结果

    <sub>以上说明由模型撰写。以下内容由 a2d2 在全新检出上测得。</sub>

    {check}

    {spend}
  findings: |
    ### a2d2 的检查结果

    {check}
  checked: 检查：`{command}` 已在 {commit} 上通过
  check_failed: 检查：`{command}` 在 {commit} 上**未通过**，{why}
  known_failures: 失败的都是基线分支上同样失败的测试（{count} 个：{tests}）；{passes} 个通过
  fails_on_base: 基线分支上同样未通过，原因可能不同。维护者决定仍然创建此 PR
  unchecked: 检查：未设置
  spend: 花费：调用模型 {calls} 次，输入 {input_tokens} token，输出 {output_tokens} token
  spend_unknown: 花费：调用模型 {calls} 次，token 数未知
  spend_in_part: "{known}，其中 {count} 次调用的用量未知"
  spend_priced: 花费：${usd}，调用模型 {calls} 次，输入 {input_tokens} token，输出 {output_tokens} token

evidence:
  fails: 没有此改动时，改动中的测试会失败：{tests}
  passes: 没有此改动时，改动中的测试同样通过，因此不能证明此改动：{tests}
  unknown:
    no_tests: 此改动没有新增或修改测试。
    only_tests: 此改动只涉及测试，无需对照运行。
    inline_tests: 此改动的测试写在源文件中，无法脱离改动单独运行。
    tests_not_run: 检查在基线分支上没有运行改动中的全部测试，因此不知道它们是否失败。
    base_fails: 检查在基线分支上本已失败，因此不知道改动中的测试是否失败。
    interrupted: 在基线分支上运行改动中的测试时未能完成。
  deleted: 改动删除了已有的测试：{tests}
  skipped: 改动跳过了已有的测试：{tests}

acceptance:
  charter: |
    ## 目标（第 {version} 版）

    {goal}

    {spec}## 验收标准

    {criteria}
  spec: |
    ## 规格说明

    {spec}
  approved: |
    ### 验收（第 {version} 版，已批准）

    {lines}
  unapproved: |
    ### 验收（第 {version} 版，尚未经人批准）

    {lines}
  failed: "- [ ] {text} — **未通过** {evidence}"

change:
  state: {open: 已重新打开, closed: 未合并即关闭, merged: 已合并, not_found: 已不存在}
  open: 进行中
  head: 有新提交
  draft: 已转为草稿
  ready: 可以评审
  checks: {success: CI 通过, failure: CI 失败, pending: CI 尚未完成, none: 无检查}
  review: {approved: 已批准, changes_requested: 要求修改, review_required: 需要评审, none: 评审已撤回}

comment:
  status: |
    **{state}**

    {road}

    <sub>{facts} · a2d2 会持续更新这条评论。</sub>
  state:
    running: ⚙️ 进行中
    waiting-human: ✋ 等你处理，详见下方
    waiting-event: ⏳ 等待中
    rotate: ⚙️ 正在交接给新会话
    paused: ⏸️ 已暂停。评论 `/a2d2 resume` 即可继续
    blocked: 🛑 受阻，原因见下方
    done: ✅ 已完成
    ended: ⏹️ 已终止
  review: |
    ### 请审批：{subject}

    {document}

    ---
    批准请评论 `/a2d2 approve`；驳回请评论 `/a2d2 reject`，并在其后写明要改什么。
  duplicate: |
    ### 仍要处理吗？

    {document}

    ---
    评论 `/a2d2 approve` 继续，或评论 `/a2d2 end` 终止。
  during_duplicate: 已为模型保留。任务仍在等待，请评论 `/a2d2 approve` 继续，或评论 `/a2d2 end` 终止。
  left_open: "Issue #{issue} 已因 #{number} 的合并而关闭，其任务已终止，不再跟进这个 pull request。它仍未关闭，请自行关闭或合并。"
  nothing_said: _模型没有给出说明。_
  folded: |
    <details><summary>展开全文（约 {words} 词）</summary>

    {text}

    </details>
  question: |
    ### 提问

    {question}

    ---
    直接评论即可作答。评论 `/a2d2 resume` 则交由模型自行决定。
  wait: |
    ### 等你处理

    {reason}
  pause: |
    ### 已暂停

    {reason}

    ---
    评论 `/a2d2 resume` 继续，或评论 `/a2d2 end` 彻底终止。
  block: |
    ### 任务受阻

    {reason}
  during_review: 已为模型保留这条消息。审批仍未结束：批准请评论 `/a2d2 approve`；驳回请评论 `/a2d2 reject`，并在其后写明要改什么。
  fix_pushed: |
    {answer}

    <sub>第 {round} 轮修复：已推送 {commit}。</sub>
  fix_unchanged: |
    {answer}

    <sub>第 {round} 轮修复：没有改动。</sub>
  base_fails_too: 这里失败的检查在 {base} 上同样失败，因此 a2d2 不会为此开始修复：{checks}。如需修复，请留言说明。
  unmerged:
    ready: 此 PR 自 {since} 起一直在等待评审。仅提醒这一次。
    approved: 此 PR 已获批准，自 {since} 起一直在等待合并。仅提醒这一次。
    to: "{mentions} {text}"
  clone_kept: 任务已完成，但工作副本中有{unpushed}。工作副本已保留，位置见 `a2d2 status {ref}`。
  no_answer: 模型暂时无法回答。如果任务继续，你的消息会送达。
  usage: 这不是有效的命令。请以 `/a2d2` 开头，后接以下之一：`approve`、`reject TEXT`、`dismiss`、`say TEXT`、`pause`、`resume [USD]`、`end`、`stage NAME`、`rotate`、`start [STAGE]`、`remember TEXT`、`keep ID`、`drop ID`。若只是写给其他人，请加上 `[skip a2d2]`。
  misplaced: 未执行任何操作：评论必须以 `/a2d2` 开头且不带反引号，才算命令。请照此重新发表；若想发消息，请以 `/a2d2 say` 开头。这段文字已为模型保留。
  misplaced_without_task: 未执行任何操作：评论必须以 `/a2d2` 开头且不带反引号，才算命令。请照此重新发表。
  member_cannot_command: 未执行任何操作：发命令需要写权限，而代码托管平台不向 a2d2 的账号透露谁有写权限。请让运行 a2d2 的人发出这条命令。任务运行期间，你的评审和普通评论仍会交给模型。
  member_cannot_answer: 你的评论已为模型保留，但任务仍在等待：代码托管平台不向 a2d2 的账号透露谁有写权限，因此只有运行 a2d2 的人能让它继续。
  second_command: 只有第一行算命令，后面的命令被当作了它的文字。每条命令请单独发一条评论。
  command_in_review: 写在评审或行内评论里的命令不会生效。请另发一条以 `/a2d2` 开头的普通评论。这段文字已为模型保留。
  delayed: |
    代码托管平台拒绝了上方命令所需的请求，因此尚未执行任何操作。

    {cause}

    一天之内会自动重试，无需重复发送。
  closed:
    review: |
      ### 审批记录：{subject}

      {document}

      ---
      {outcome}
    question: |
      ### 提问

      {question}

      ---
      {outcome}
    wait: |
      ### 曾等待回复

      {reason}

      {outcome}
    pause: |
      ### 曾暂停

      {reason}

      {outcome}
    block: |
      ### 曾受阻

      {reason}

      {outcome}
    hint: 已为模型保留这条消息。
    delayed: 代码托管平台曾拒绝请求。上方的命令现已读取。
  outcome:
    approved: "{by} **已批准**。"
    refused: "{by} **已驳回**。"
    dismissed: "{by} **已搁置**。"
    answered: "{by} **已回答**。"
    empty: "**未批准**：文件为空或不存在，因此会重新发起审批。"
    withdrawn: "**已撤回**。"
    over: "**已结束**。"
    done: 任务已完成，此项**已关闭**。
    ended: 任务已终止，此项**已关闭**。
  sub_issue: |
    {body}

    属于 #{parent} 的一部分。
  started: 这个 issue 已经有任务了。
  no_task: 这个 issue 还没有任务。评论 `/a2d2 start` 即可开始。
  not_started: |
    任务未能启动。

    {cause}

    解决后请再次评论 `/a2d2 start`。

thread:
  reason:
    wait_human: |
      {note}

      ---
      请直接评论，说明下一步怎么做。
    dismissed: 审批已搁置。请直接评论，说明接下来怎么做。
    fix_unchanged: 上一轮修复没有任何改动。请直接评论，说明下一步怎么做。
    fix_limit: 经过 {rounds} 轮修复，PR 仍需修改。评论 `/a2d2 resume` 可再修一轮。
    paused_by_model: 模型暂停了任务。{note}
    ended_by_model: |
      模型终止了任务。{note}

      如需重新开始，请在终端运行 `a2d2 start {ref} --again`。
    issue_closed: Issue 已关闭。
    pull_closed: "#{number} 未合并即被关闭。"
  blocked:
    problem: |
      {cause}

      解决后请评论 `/a2d2 resume`。
    budget: |
      {cause}

      如需调整总预算，请评论 `/a2d2 resume`，并在其后写上美元金额或 `--budget-calls N`。
    failures: |
      连续失败 {count} 次。最近一次：

      {cause}

      评论 `/a2d2 resume` 即可重试。
    stalled_turns: 模型连续 {count} 轮没有进展。请评论 `/a2d2 resume`，并在其后给出建议。
    stalled_rotations: 连续 {count} 个会话没有进展。请评论 `/a2d2 resume`，并在其后给出建议。
  refused:
    over: 这个 issue 的任务已结束。如需重新开始，请在终端运行 `a2d2 start {ref} --again`。
    no_review: 发表这条评论时没有待审批的事项，因此它不生效。
    review_closed: 该审批已有结论，因此这条评论不生效。
    review_replaced: 该审批已被取代，因此这条评论不生效。请阅读最新的一条。
    resume_review: 有事项待审批，`resume` 不能代替审批。批准请评论 `/a2d2 approve`；驳回请评论 `/a2d2 reject`，并在其后写明要改什么。
    dismiss_duplicate: 任务尚未开始，没有可搁置的内容。评论 `/a2d2 approve` 继续，或评论 `/a2d2 end` 终止。
    mid_succession: 交接正进行到一半。请先评论 `/a2d2 resume` 让它完成。
  receipt:
    kept: 消息已保存，任务继续后送达。
    review_open: "{note}这条评论不影响最新的审批，模型仍在等待审批结果。"
    question_open: "{note}这条评论不算对最新提问的回答，模型仍在等待回答。"

past:
  reason:
    dismissed: 审批被搁置。
    fix_unchanged: 一轮修复没有任何改动。
    fix_limit: 经过 {rounds} 轮修复，PR 仍需修改。
    paused_by_model: 模型暂停了任务。{note}
    issue_closed: Issue 曾被关闭。
    pull_closed: "#{number} 曾在未合并时被关闭。"
  blocked:
    budget: 预算已用完。
    failures: |
      连续失败 {count} 次。最后一次：

      {cause}
    stalled_turns: 模型连续 {count} 轮没有进展。
    stalled_rotations: 连续 {count} 个会话没有进展。

local:
  reason:
    review:
      check: '检查未通过，但基线分支上同样未通过。仍要交付吗？a2d2 approve {ref}，或 a2d2 reject {ref} "修改意见"'
    wait_pull: 分支 {branch} 已在你的本地仓库中，等待你将它合并到 {base}。等待不产生费用。
    wait_others: 正在等待子代理。等待不产生费用。
    fix_limit: 经过 {rounds} 轮修复，分支仍需修改。如允许再修一轮：a2d2 resume {ref}
    pull_closed: "分支 {branch} 未合并即被删除。如需继续：a2d2 resume {ref}；如要彻底终止：a2d2 end {ref}"
    merged: 分支 {branch} 已合并。
  doing:
    push: 正在将分支推送到你的本地仓库
  subject:
    check: 在检查未通过时交付分支
  review:
    check: |
      检查在此改动和基线分支上都未通过，而报告无法说明原因是否相同。仍要交付此分支吗？

      **在此改动上。** {change}

      **在基线分支上。** {base}
  receipt:
    ended: 已终止。它的克隆和分支 {branch} 均已保留。
  change:
    state: {open: 已恢复, closed: 未合并即被删除}
  notification:
    pull: "如要接受，请在 {base} 上运行：git merge {branch}"

lessons:
  source:
    terminal: "{by}，在终端"
    panel: "{by}，在面板"
    comment: "{by}，在 {thread}"
    proposal: 模型在 {issue} 中提出，由 {by} 保留
  added: 已保存到 {path}。此后开始的每个对话都会得到它。
  known: 项目已有这条经验，因此没有添加。
  kept: 已保留到 {path}：{text}
  dropped: 已放弃：{text}
  refused: 未做任何更改。{cause}
  empty: 经验内容为空。请写在 `remember` 之后。
  too_long: 一条经验最多 {limit} 个字符，这条有 {characters} 个。请缩短，或拆成几条。
  has_source: 经验中不能含有 `(source:`，它用来标明一行是谁添加的。请换一种写法。
  second_command: 这条评论里还有第二条命令。请每条命令单独发一条评论。
  full: 这条经验放不下：`.a2d2/lessons.md` 已有 {characters} 个字符，上限为 {limit}。请删除或缩短其中几行后重试。`a2d2 lessons` 会显示文件的位置。
  over_limit: "`.a2d2/lessons.md` 超过了 {limit} 个字符的上限，任务得不到它的最后 {count} 行。请缩短它。"
  unreadable: 任务得不到任何经验。{cause}
  no_proposal: 本项目没有该 ID 的经验提议。请从提议中复制完整的命令。
  kept_already: "{by} 已保留这条经验。若要移除，请从 `.a2d2/lessons.md` 中删除那一行。"
  comment:
    open: |
      ### 为以后的任务保留这条经验吗？

      {lesson}

      ---
      请评论 `/a2d2 keep {id}` 或 `/a2d2 drop {id}`，也可以评论 `/a2d2 remember` 并写上你自己的说法。任务不会为此等待，任务结束后你仍可决定。
    kept: |
      ### 经验

      {lesson}

      ---
      已由 {by} **保留**。
    dropped: |
      ### 经验提议

      {lesson}

      ---
      已由 {by} **放弃**。

setback:
  reverted: "已合并的改动在 {base} 上被提交 {commit} 回滚。"
  reopened: "该 issue 在 #{number} 合并之后被重新打开。"
  again: "{news}任务仍保持结束状态。如需重新运行，请在终端执行：`a2d2 start {ref} --again`。"

notification:
  pull: "{checks}：{url}"
  decision: "#{number} · 需要你决定"
  reply: "#{number} · 等你回复"
  ready: "#{number} · 可以合并"
  unmerged: "#{number} · 仍未合并"
  done: "#{number} · 已完成"
  stood_down: "#{number} · 已被另一个 pull request 关闭"
  reverted: "#{number} · 已被回滚"
  reopened: "#{number} · 已重新打开"
  review: 请审批：{subject}
  body: |
    {title}（{stage}）

    {text}

    {url}
