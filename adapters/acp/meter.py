"""What one prompt to an agent costs: what the agent says, or else its tokens at its model's price."""

from collections.abc import Iterable, Sequence

from a2d2.adapters.acp.events import PromptEnd
from a2d2.adapters.models.prices import listed_price, own_cost
from a2d2.adapters.models.routes import Route
from a2d2.config.settings import Price
from a2d2.domain.transcript import Usage

MAKERS = ("openai", "google", "anthropic")


class Meter:
    def __init__(self, route: Route, models: Sequence[str]) -> None:
        """`models` are those that the agent may use, as far as it has said."""
        self._own_price = route.price
        self._price = route.price or _dearest(models)
        self._tokens = Usage()
        self._context_tokens = 0
        self._reported_usd: float | None = None

    def measure(self, context_tokens: int, usd: float | None) -> None:
        """Takes each new size of the context for one request, since some agents count nothing in a cancelled prompt."""
        if usd:
            self._reported_usd = (self._reported_usd or 0) + usd
        if self._price and context_tokens not in (0, self._context_tokens):
            self._tokens = Usage(
                input_tokens=self._tokens.input_tokens + context_tokens,
                cached_tokens=self._tokens.cached_tokens + min(context_tokens, self._context_tokens),
            )
            self._context_tokens = context_tokens

    def end(self, end: PromptEnd) -> None:
        self._tokens = end.usage or self._tokens
        self._price = self._own_price or _dearest(end.models) or self._price

    def usage(self, *, subscribed: bool) -> Usage:
        """A subscription's dollars are list prices that nobody pays, so they are left out."""
        priced = own_cost(self._tokens, self._price) if self._price and self._tokens.input_tokens else None
        if self._own_price and priced is not None:
            return self._tokens.but(usd=priced)
        return self._tokens.but(usd=None if subscribed else self._reported_usd or priced)


def _dearest(models: Iterable[str]) -> Price | None:
    routes = (route for it in models for route in ([it] if "/" in it else [f"{maker}/{it}" for maker in MAKERS]))
    prices = filter(None, (listed_price(route, "") for route in routes))
    return max(prices, key=lambda price: price.input, default=None)
