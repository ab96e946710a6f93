"""Holds replies and requests to GitHub's OpenAPI description, through the models that githubkit derives from it."""

import json
from datetime import datetime
from typing import get_args, get_origin

from pydantic import ValidationError

from tests.support.github.routing import Refusal

BLANKS = {type(None): None, str: "", int: 0, bool: False, list: [], datetime: "2020-01-01T00:00:00Z"}


def shaped(schema, **given):
    """A valid reply with these fields. The schema's other required fields are there too, but blank."""
    model, fields = _model(schema)
    assert given.keys() <= fields.keys(), f"GitHub's {schema} has no {given.keys() - fields.keys()}"
    blanks = {name: _blank(it.annotation) for name, it in fields.items() if it.is_required() and name not in given}
    text = json.dumps(blanks | given, default=lambda moment: f"{moment:%Y-%m-%dT%H:%M:%SZ}")
    model.model_validate_json(text, strict=True)
    return json.loads(text)


def body_of(call, schema):
    """Stricter than GitHub, which would ignore an unknown field and so hide the mistake."""
    model, fields = _model(schema)
    try:
        model.model_validate_json(call.request.body, strict=True)
    except ValidationError as error:
        raise Refusal(422, f"Invalid request.\n\n{error}") from None
    body = call.request.json()
    assert body.keys() <= fields.keys(), f"GitHub's {schema} has no {body.keys() - fields.keys()}"
    return body


def _model(schema):
    from githubkit_schemas.v2022_11_28 import models  # slow, and most test runs never need it

    model = getattr(models, schema)
    return model, {it.alias or name: it for name, it in model.model_fields.items()}


def _blank(annotation):
    return None if type(None) in get_args(annotation) else BLANKS[get_origin(annotation) or annotation]
