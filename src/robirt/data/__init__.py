"""The coded response matrix."""

from robirt.data.matrix import MISSING, Answers, Records, Responses

__all__ = ["MISSING", "Answers", "Records", "Responses"]
