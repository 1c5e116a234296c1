"""The coded response matrix."""

from robirt.responses.matrix import MISSING, Answers, Responses

__all__ = ["MISSING", "Answers", "Responses"]
