"""mini-swe-agent at its quickest: its own prompts, but no display and no saved trajectory."""

import sys

import litellm.cost_calculator  # noqa: F401  mini-swe-agent uses it, and newer litellms no longer load it unasked
from minisweagent.agents.default import DefaultAgent
from minisweagent.config import get_config_from_spec
from minisweagent.environments.local import LocalEnvironment
from minisweagent.models.litellm_model import LitellmModel

config = get_config_from_spec("mini.yaml")
config["model"]["model_kwargs"] |= {"api_base": sys.argv[1], "api_key": "none"}
model = LitellmModel(model_name="openai/gpt-4o", **config["model"])
agent = DefaultAgent(model, LocalEnvironment(**config["environment"]), **config["agent"] | {"cost_limit": 0})
agent.run("Work.")
