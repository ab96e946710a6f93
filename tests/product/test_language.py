from tests.support.model.answers import call, reply
from tests.support.product import PLAN_AND_BUILD, REST, SHOP


def test_a_task_speaks_chinese_with_its_projects_own_words_and_survives_a_broken_edit(service):
    files = SHOP | {".a2d2/wording.yaml": "subject: {switch: '开工（{to}）'}"}
    plan = reply("Round once.", call("goto_stage", stage="build"))
    task = service.start(plan, REST, stages=PLAN_AND_BUILD, language="zh", files=files)
    task.posted("### 请审批：开工（`build`）")

    (task.folder / "wording.yaml").write_text("subject: {swich: x}")
    assert task.send("approve").note == "已批准：进入 build 阶段。"

    assert "Did you mean `subject.switch`?" in task.rests(2).last_error


def test_broken_wording_refuses_a_start(service):
    task = service.prepare(files=SHOP | {".a2d2/wording.yaml": "reason: {merged: '{numbr}'}"})

    assert "wording.yaml: `reason.merged` has no placeholder" in task.refused("start", "--detach")
