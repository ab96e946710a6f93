"""The models that an agent's session offers. Most list them as an option; Gemini CLI has a method of its own."""

from typing import Any, NamedTuple

from acp import schema


class ModelChoice(NamedTuple):
    current: str
    offered: list[str]
    option: str | None

    def request(self, model: str) -> tuple[str, dict[str, str]]:
        if self.option is None:
            return "session/set_model", {"modelId": model}
        return "session/set_config_option", {"configId": self.option, "value": model}


def model_choice(opened: schema.LoadSessionResponse, as_sent: dict[str, Any]) -> ModelChoice | None:
    for option in opened.config_options or ():
        if isinstance(option, schema.SessionConfigOptionSelect) and option.category == "model":
            groups = (it.options if isinstance(it, schema.SessionConfigSelectGroup) else [it] for it in option.options)
            return ModelChoice(option.current_value, [each.value for group in groups for each in group], option.id)
    match as_sent:
        case {"models": {"currentModelId": str(current), "availableModels": [*models]}}:
            return ModelChoice(current, [str(it.get("modelId")) for it in models if isinstance(it, dict)], None)
    return None
