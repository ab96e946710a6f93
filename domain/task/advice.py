"""The result of a consult: the model's validated opinion, and each suggestion as a command that a person can give."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Literal, assert_never

from pydantic import AfterValidator, Field, ValidationError

from a2d2.domain.errors import describe_faults
from a2d2.domain.task.commands import Rotate, Say, SwitchStage
from a2d2.domain.task.stages import Stage
from a2d2.domain.task.state import Task
from a2d2.domain.text.lazy_text import LazyText, lazy_text
from a2d2.domain.text.yaml_io import Invalid
from a2d2.domain.transcript import Fallback
from a2d2.domain.value import Value

SUGGESTIONS_LIMIT = 4

Move = Literal["continue", "clear", "subagent", "compact", "handoff"]
Position = Literal["road", "detour", "ramp", "foundation", "off-road"]
Signal = Annotated[Say | Rotate | SwitchStage, Field(discriminator="command")]


def _one_line(text: str) -> str:
    """Reduces a text to one line, so that a shell command which quotes it hides nothing."""
    return "".join(filter(str.isprintable, " ".join(text.split())))


Line = Annotated[str, Field(max_length=1000), AfterValidator(_one_line)]


class Proposal(Value):
    move: Move
    stage: str | None = None
    message: Line | None = None
    reason: Line = ""


class Opinion(Value):
    """The JSON answer that a consult asks of the model."""

    position: Position
    summary: Line
    stage_finished: bool
    next_stage: str | None
    suggestions: tuple[Proposal, ...] = Field(min_length=2, max_length=SUGGESTIONS_LIMIT)


class Suggestion(Value):
    move: Move | Literal["init"]
    reason: str
    effect: str
    command: str
    """The command line to run in a shell."""
    signal: Signal | None = None
    """The same command, for `Tasks.send`."""


class Advice(Value):
    position: Position
    summary: str
    stage: str
    stage_finished: bool
    next_stage: str | None
    suggestions: tuple[Suggestion, ...]
    missing_setup: tuple[str, ...]
    answered_by: str
    fallbacks: tuple[Fallback, ...]
    """The candidates that failed first."""


def parse_opinion(text: str, current: Stage, stages: Sequence[Stage]) -> Opinion:
    """Parses the model's answer from the first brace to the last, since models put fences and prose around JSON."""
    try:
        opinion = Opinion.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
    except ValidationError as error:
        raise Invalid(describe_faults(error.errors(), "the answer")) from None
    if fault := "; ".join(_faults(opinion, current, {stage.name: stage for stage in (*stages, current)})):
        raise Invalid(fault)
    return opinion


def _faults(opinion: Opinion, current: Stage, stages: dict[str, Stage]) -> Iterator[str]:
    for name in dict.fromkeys([opinion.next_stage, *(each.stage for each in opinion.suggestions)]):
        if name and name not in stages:
            yield f"{name!r:.80} is not a stage"
    for proposal in opinion.suggestions:
        target = stages.get(proposal.stage or "", current)
        if proposal.move == "continue" and target.role != current.role:
            yield f"`continue` cannot reach {target.name}, which is the {target.role}'s; that takes a `handoff`"
        if proposal.move == "handoff" and target.name == current.name:
            yield "`handoff` needs a `stage` other than the current one"
        if proposal.move == "subagent" and not proposal.message:
            yield "`subagent` needs its job as `message`"


def every_move(current: Stage, stages: Sequence[Stage]) -> list[Proposal]:
    """Lists the moves to offer without a consult. A handoff goes to the next stage in order, or else to any other."""
    names = [stage.name for stage in stages]
    later = stages[names.index(current.name) + 1 :] if current.name in names else ()
    targets = [*(each for each in later if each.on_road), *(each for each in stages if each.name != current.name)]
    moves: tuple[Move, ...] = ("continue", "clear", "subagent", "compact")
    return [*(Proposal(move=move) for move in moves), *(Proposal(move="handoff", stage=it.name) for it in targets[:1])]


def suggestion(task: Task, proposal: Proposal, stages: Sequence[Stage], fill: Callable[[LazyText], str]) -> Suggestion:
    target = next((stage for stage in stages if stage.name == proposal.stage), task.stage)
    signal = _signal(task, proposal, target, fill)
    crosses = proposal.move == "handoff" and target.role != task.stage.role
    effect = lazy_text(f"move.{'handoff_across' if crosses else proposal.move}", stage=target.name, role=target.role)
    return Suggestion(
        move=proposal.move,
        reason=proposal.reason,
        effect=" ".join(fill(each) for each in (effect, _side_effect(task, signal)) if each),
        command=_command_line(str(task.assignment.ref), signal),
        signal=signal,
    )


def _signal(task: Task, proposal: Proposal, target: Stage, fill: Callable[[LazyText], str]) -> Signal:
    message = proposal.message or ""
    match proposal.move:
        case "continue" if target.name != task.stage.name:
            return Say(text=fill(lazy_text("model.move_on", stage=target.name, text=message)))
        case "continue":
            return Say(text=message or fill(lazy_text("model.carry_on")))
        case "subagent":
            return Say(
                text=fill(lazy_text("model.delegate", stage=target.name, text=message or lazy_text("model.any_job")))
            )
        case "clear":
            return Rotate(clear=True)
        case "compact":
            return Rotate(text=message)
        case "handoff":
            return SwitchStage(name=target.name, text=message)
        case _:
            assert_never(proposal.move)


def _side_effect(task: Task, signal: Signal) -> LazyText | None:
    """Returns a warning if the command acts differently because the task is waiting for a person."""
    match signal:
        case SwitchStage() if task.review and task.review.to == signal.name:
            return lazy_text("move.approves")
        case Say() | SwitchStage() if task.review:
            return lazy_text("move.refuses")
        case Say() if task.question:
            return lazy_text("move.answers")
    return lazy_text("move.held") if task.pause or (task.block and isinstance(signal, Say)) else None


def _command_line(ref: str, signal: Signal) -> str:
    words = [ref, *([signal.name] if isinstance(signal, SwitchStage) else [])]
    if isinstance(signal, Rotate) and signal.clear:
        words.append("--clear")
    if signal.text:
        words += ["--", signal.text] if signal.text.startswith("-") else [signal.text]
    return shlex.join(["a2d2", signal.command, *words])
