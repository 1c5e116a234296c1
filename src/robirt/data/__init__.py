"""The coded response matrix."""

from robirt.data.checks import Checks
from robirt.data.matrix import MISSING, Answers, Records, Responses

__all__ = ["MISSING", "Answers", "Checks", "Records", "Responses"]
