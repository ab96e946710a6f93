"""The reasoning efforts that a model takes. A model that nobody lists is given all that its protocol has."""

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


def efforts_of(api: str, model: str) -> list[str]:
    lacking = _anthropic_lacks(model) if api == "anthropic" else _openai_lacks(model)
    return [effort for effort in EFFORTS if effort not in lacking]


def has_listed_efforts(api: str, model: str) -> bool:
    return model.startswith("claude-") if api == "anthropic" else _openai_takes(model) is not None


def _anthropic_lacks(model: str) -> set[str]:
    from a2d2.adapters.models.claude import profile_of

    lacking = {"none", "minimal"}
    if model.startswith("claude-"):
        profile = profile_of(model)
        lacking |= {effort for effort in ("xhigh", "max") if not profile.get(f"anthropic_supports_{effort}_effort")}
    return lacking


def _openai_lacks(model: str) -> set[str]:
    taken = _openai_takes(model)
    return set() if taken is None else set(EFFORTS) - taken


def _openai_takes(model: str) -> frozenset[str] | None:
    from pydantic_ai.profiles.openai import openai_model_profile

    if model.startswith(("gpt-3", "gpt-4")):
        return frozenset()
    taken = openai_model_profile(model).get("openai_reasoning_efforts")
    return taken if isinstance(taken, frozenset) else None
