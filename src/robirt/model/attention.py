"""The parameters of the mixture of attentive and careless responding."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class Attention:
    """The mixture's shares, rates and answer distributions, as a hashable value."""

    _text: str

    @classmethod
    def from_dict(cls, parameters: Mapping[str, Any]) -> Self:
        return cls(json.dumps({**parameters}))

    def to_dict(self) -> dict[str, Any]:
        parameters: dict[str, Any] = json.loads(self._text)
        return parameters
