"""The coded response matrix."""

from robirt.data.matrix import MISSING, Answers, Responses

__all__ = ["MISSING", "Answers", "Responses"]
