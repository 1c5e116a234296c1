"""Read ``--key`` and ``--rename``."""

from collections.abc import Mapping, Sequence
from typing import Any

from robirt.data.codes import as_code, word
from robirt.drafting.headings import KEY_WORDS, NAME_WORDS
from robirt.io.tables.small import SmallTable
from robirt.model.items import Code


def _is_lookup(source: Any, words: Sequence[str]) -> bool:
    """Whether a mapping is keyed by item, rather than holding the columns of a table."""
    return isinstance(source, Mapping) and not {word(str(k)) for k in source} >= set(words)


def _written(key: Any) -> Any:
    return "|".join(map(str, key)) if isinstance(key, list | tuple | set) else key


def read_key(source: Any) -> dict[str, Code]:
    """The right option of each item, or several as in ``A|C``."""
    if source is None:
        return {}
    if _is_lookup(source, ["item", "key"]):
        source = {"item": list(source), "key": list(map(_written, source.values()))}
    contents = SmallTable.open(source, (*NAME_WORDS, *KEY_WORDS), "item,key", "the key")
    names, column = contents.item_names(), contents.role(KEY_WORDS)
    if "" in (keys := contents.text(column)):
        raise contents.refuse(keys.index(""), column, "the key is blank. Give it, or drop the row.")
    return dict(zip(names, map(as_code, keys), strict=True))


def read_names(source: Any) -> dict[str, str]:
    """The item that each column holds."""
    if source is None:
        return {}
    if _is_lookup(source, ["column", "item"]):
        source = {"column": list(source), "item": list(source.values())}
    words = ("column", "text", "questiontext", "wording", "question")
    contents = SmallTable.open(source, (*words, "item", "name"), "column,item", "the new names")
    columns, items = contents.role(words), contents.role(("item", "itemid", "itemname", "name"))
    return dict(zip(contents.names(columns), contents.names(items), strict=True))
