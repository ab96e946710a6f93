"""Pydantic's mypy plugin, extended so that `Value.but` takes each model's own fields as keyword arguments.

Each subclass gets a method of its own, because mypy calls no signature hook for a receiver of type `Self`.
"""

from collections.abc import Callable

from mypy.nodes import ARG_NAMED_OPT, ARG_POS, MDEF, SymbolTableNode, Var
from mypy.plugin import ClassDefContext
from mypy.types import CallableType
from pydantic.mypy import METADATA_KEY, PydanticPlugin

VALUE = "a2d2.domain.value.Value"


class ValuePlugin(PydanticPlugin):
    def get_base_class_hook(self, fullname: str) -> Callable[[ClassDefContext], None] | None:
        collect_fields = super().get_base_class_hook(fullname)
        if collect_fields is None:
            return None

        def hook(context: ClassDefContext) -> None:
            collect_fields(context)
            add_typed_but(context)

        return hook


def add_typed_but(context: ClassDefContext) -> None:
    model = context.cls.info
    value = next((base for base in model.mro[1:] if base.fullname == VALUE), None)
    fields = model.metadata.get(METADATA_KEY, {}).get("fields")
    if value is None or fields is None:  # with no fields yet, mypy comes back once their types are known
        return
    untyped = value["but"].type
    assert isinstance(untyped, CallableType)
    signature = untyped.copy_modified(
        arg_names=[None, *fields],
        arg_kinds=[ARG_POS, *(ARG_NAMED_OPT for _ in fields)],
        arg_types=[untyped.arg_types[0], *(model[name].type or untyped.arg_types[1] for name in fields)],
        name=f"but of {model.name}",
    )
    # A class variable binds like a method, and is not reported as an incompatible override.
    method = Var("but", signature)
    method.info, method._fullname = model, f"{model.fullname}.but"
    method.is_classvar = method.is_initialized_in_class = True
    model.names["but"] = SymbolTableNode(MDEF, method, plugin_generated=True)


def plugin(version: str) -> type[ValuePlugin]:
    return ValuePlugin
