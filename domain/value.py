"""`Value`, the base class of everything that is stored or sent between processes."""

from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from functools import cache
from types import UnionType
from typing import Annotated, Any, Literal, Self, Union, get_args, get_origin

from pydantic import AwareDatetime, BaseModel, ConfigDict

TypeCheck = Callable[[Any], bool]

RUN_TIME_TYPES = {float: (int, float), AwareDatetime: datetime}


class Value(BaseModel):
    """A frozen model. Stored copies outlive the code that wrote them, so a new field needs a default.

    A field that is renamed keeps its stored name as an alias.
    """

    # Most commands use few of these models; building their validators on first use keeps start-up short.
    model_config = ConfigDict(frozen=True, defer_build=True, validate_by_name=True, serialize_by_alias=True)

    def but(self, **changes: object) -> Self:
        """Returns a copy with some fields changed. Their types are checked here, and by a mypy plugin."""
        model = type(self)
        checks = _field_checks(model)
        for name, value in changes.items():
            if name not in checks:
                raise AttributeError(f"{model.__name__} has no field {name}")
            if not checks[name](value):
                expected = model.model_fields[name].annotation
                raise TypeError(f"{model.__name__}.{name} takes {expected}, which this {type(value).__name__} is not")
        return self.model_copy(update=changes)


@cache
def _field_checks(model: type[Value]) -> dict[str, TypeCheck]:
    return {name: _type_check(field.annotation) for name, field in model.model_fields.items()}


def _type_check(annotation: Any) -> TypeCheck:
    """Builds a test of a value's type alone.

    Pydantic's validators would also coerce, and apply limits that a running workflow's values need not meet.
    """
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _type_check(arguments[0])
    if origin is Literal:
        return lambda value: value in arguments
    if origin in (Union, UnionType):
        options = [_type_check(each) for each in arguments]
        return lambda value: any(fits(value) for fits in options)
    if isinstance(origin, type):
        return _container_check(origin, [_type_check(each) for each in arguments if each is not ...], ... in arguments)
    accepted: Any = RUN_TIME_TYPES.get(annotation, annotation)
    # Left to mypy: type variables, recursive aliases, and pydantic's other markers, which have no instances.
    if not isinstance(annotation, type) or getattr(accepted, "__module__", "") in ("typing", "pydantic.types"):
        return lambda value: True
    return lambda value: isinstance(value, accepted)


def _container_check(kind: type[Any], parts: list[TypeCheck], any_length: bool) -> TypeCheck:
    def holds_its_parts(value: Any) -> bool:
        if kind is tuple and not any_length:
            return len(value) == len(parts) and all(fits(each) for fits, each in zip(parts, value, strict=True))
        if isinstance(value, Mapping):
            return all(map(parts[0], value)) and all(map(parts[-1], value.values()))
        return not isinstance(value, Collection) or all(map(parts[0], value))

    return lambda value: isinstance(value, kind) and holds_its_parts(value)
