"""How a public function takes the options of ``options.py`` as keywords.

`accepts` declares the groups that a function takes, and `pick` makes one group's value from them.
"""

import inspect
from collections.abc import Callable, Collection, Mapping
from difflib import get_close_matches
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

from robirt.errors import UnknownKeywordError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Group = TypeVar("Group")

_PARAMETERS, _EXAMPLES = "Parameters\n----------\n", "\n\nExamples\n--------\n"


def pick(group: type[Group], keywords: Mapping[str, Any]) -> Group:
    """The ``group``, a dataclass, with those of the ``keywords`` that belong to it."""
    kind: type = group
    own = _parameters(kind)
    return group(**{name: value for name, value in keywords.items() if name in own})


def accepts(*groups: type) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Let a function's ``**options`` be the fields of ``groups``, and refuse any other keyword.

    The fields join its signature and docstring, so that ``help`` and a notebook list them.
    """

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        signature = inspect.signature(function)
        known = {n: p for n, p in signature.parameters.items() if p.kind is not p.VAR_KEYWORD}
        for group in groups:
            known |= {name: p for name, p in _parameters(group).items() if name not in known}
        title = function.__qualname__.removesuffix(".__init__")

        @wraps(function)
        def checked(*args: Arguments.args, **keywords: Arguments.kwargs) -> Result:
            for name in keywords:
                if name not in known:
                    raise _unknown(title, name, known.keys() - {"self"})
            return function(*args, **keywords)

        checked.__dict__["__signature__"] = signature.replace(parameters=list(known.values()))
        if groups:
            checked.__doc__ = _with_options(inspect.getdoc(function) or "", groups)
        return checked

    return decorate


@cache
def _parameters(group: type) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(group).parameters


def _unknown(function: str, keyword: str, known: Collection[str]) -> UnknownKeywordError:
    nearest = get_close_matches(keyword.lower(), sorted(known), n=1)
    remedy = f"Did you mean {nearest[0]!r}?" if nearest else f"See help(robirt.{function})."
    return UnknownKeywordError(f"{function} has no option {keyword!r}. {remedy}")


def _with_options(docstring: str, groups: tuple[type, ...]) -> str:
    """The docstring with the parameters that the groups describe, ahead of its examples."""
    described = [
        inspect.cleandoc(kind.__doc__ or "").partition(_PARAMETERS)[2]
        for group in groups
        for kind in reversed(group.__mro__)
    ]
    options = "\n".join(filter(None, described))
    text, heading, examples = docstring.partition(_EXAMPLES)
    return f"{text}\n\nOther Parameters\n----------------\n{options}{heading}{examples}"
