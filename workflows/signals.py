"""Decodes a signal and applies its rule. The task, the queue and the watch each have a table of their signals."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import ValidationError
from temporalio import workflow
from temporalio.common import RawValue

from a2d2.domain.errors import Problem
from a2d2.domain.value import Value

State = TypeVar("State")
Payload = TypeVar("Payload")
Model = TypeVar("Model", bound=Value)


@dataclass(frozen=True)
class Signal(Generic[State, Payload]):
    decode: Callable[[Sequence[bytes]], Payload]
    rule: Callable[[State, Payload], State]


def json_as(model: type[Model], *, if_empty: bytes = b"") -> Callable[[Sequence[bytes]], Model]:
    return lambda arguments: model.model_validate_json(b"".join(arguments) or if_empty)


def as_bytes(arguments: Sequence[RawValue]) -> list[bytes]:
    return [each.payload.data for each in arguments]


def receive(
    table: Mapping[str, Signal[State, Any]],
    name: str,
    arguments: Sequence[bytes],
    apply: Callable[[Callable[[State, Any], State], Any], None],
) -> None:
    """Applies the signal's rule, or logs and drops the signal. A handler that raised would wedge the workflow."""
    try:
        if name not in table:
            raise Problem(f"There is no signal {name!r}. The signals are {', '.join(table)}.")
        apply(table[name].rule, table[name].decode(arguments))
    except (Problem, ValidationError) as fault:
        workflow.logger.warning("Dropped a signal: %s", fault)
