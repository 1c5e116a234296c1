"""Write tables. A file appears whole or not at all."""

import os
import re
import secrets
import shutil
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import polars as pl

from robirt.errors import InputError, listing
from robirt.forks import require_polars_threads
from robirt.io.tables.formulas import guarded

FilePath = str | os.PathLike[str]
Frames = Iterator[pl.DataFrame]

_PARTITION_ROWS = 500_000
_ROW_GROUP = 1 << 14  # Polars holds dozens of them while it joins the parts of a large file
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL_LENGTH = 1_048_576, 16_384, 32_767


def write_table(
    table: pl.DataFrame | Iterable[pl.DataFrame],
    path: FilePath | None,
    *,
    partitioned: bool = False,
) -> None:
    """Write a frame or its batches in the format of the extension; for None, as CSV to stdout.

    With ``partitioned``, a ``.parquet`` path becomes a folder of files, in order.
    """
    require_polars_threads()
    frames = iter([table] if isinstance(table, pl.DataFrame) else table)
    if path is None:
        _print(frames)
        return
    check_output(path, extensions=_WRITERS)
    if Path(path).suffix.lower() == ".parquet" and (partitioned or Path(path).is_dir()):
        _write_partitions(frames, Path(path).expanduser().resolve())
        return
    with atomic_path(path) as temporary:
        _WRITERS[Path(path).suffix.lower()](frames, temporary)


def check_output(
    path: FilePath | None, inputs: Iterable[Any] = (), extensions: Iterable[str] | None = None
) -> None:
    """Refuse an output that cannot be written or would replace one of ``inputs``.

    ``extensions`` are those allowed; by default the table formats and ``.html``.
    """
    if path is None:
        return
    target = Path(path).expanduser()
    for source in inputs:
        if not isinstance(source, str | os.PathLike) or len(Path(source).name) > 250:
            continue
        used = Path(source).expanduser().resolve()
        if used == target.resolve() or (
            target.exists() and used.exists() and target.samefile(used)
        ):
            raise InputError(f"{path} is also an input. Write the result to another file.")
        if used in target.resolve().parents:
            raise InputError(f"{path} is inside the input folder. Write the result elsewhere.")
    allowed = list(extensions or [*_WRITERS, ".html"])
    if target.suffix.lower() not in allowed:
        raise InputError(f"{path}: the extension gives the format. Use {listing(allowed)}.")
    if target.is_dir() and not _holds_partitions(target):
        raise InputError(f"{path} is a folder. Name a file.")
    if not target.parent.is_dir():
        raise InputError(f"{path}: the folder {target.parent} does not exist. Create it first.")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise InputError(f"{path}: no permission to write there. Choose another place.")


@contextmanager
def atomic_path(path: FilePath) -> Iterator[Path]:
    """A hidden file to write, which takes the place of ``path`` when the block succeeds."""
    target = Path(path).expanduser().resolve()
    if target.exists() and not target.is_file():  # a pipe or device must not be replaced
        yield target
        return
    temporary = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.part")
    try:
        temporary.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, temporary)
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        raise InputError(f"{path} was not written: {error.strerror or error}.") from error
    finally:
        temporary.unlink(missing_ok=True)


def _holds_partitions(folder: Path) -> bool:
    """Whether the folder is an earlier result of ours and nothing else, and may be replaced."""
    ours = (re.fullmatch(r"part-\d{6}\.parquet", part.name) for part in folder.iterdir())
    return folder.suffix.lower() == ".parquet" and all(ours)


def _write_partitions(frames: Frames, target: Path) -> None:
    try:
        with tempfile.TemporaryDirectory(
            ".part", f".{target.name[:50]}.", target.parent
        ) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            new.mkdir()
            slices = (part for frame in frames for part in frame.iter_slices(_PARTITION_ROWS))
            for i, frame in enumerate(slices):
                with atomic_path(new / f"part-{i:06}.parquet") as part:
                    _write_parquet(iter([frame]), part)
            try:
                if target.exists():  # no system call replaces a folder in one step
                    target.rename(old)
                new.rename(target)
            finally:
                if old.exists() and not target.exists():
                    old.rename(target)
    except OSError as error:
        raise InputError(f"{target} was not written: {error.strerror or error}.") from error


def _print(frames: Frames) -> None:
    """As UTF-8 whatever the locale, unless standard output takes only text, as in a notebook."""
    sys.stdout.flush()
    for i, frame in enumerate(frames):
        text = guarded(frame).write_csv(include_header=i == 0)
        if not hasattr(sys.stdout, "buffer"):
            sys.stdout.write(text)
            continue
        try:
            _write_whole(sys.stdout.buffer, text.encode())
        except BrokenPipeError:  # `head` has had enough; any other outputs need every batch
            silence(sys.stdout)
            deque(frames, maxlen=0)
        except OSError as error:
            silence(sys.stdout)
            reason = error.strerror or error
            raise InputError(f"Standard output is incomplete: {reason}.") from error


def _write_whole(stream: BinaryIO, data: bytes) -> None:
    """An unbuffered stream may take only a part, or nothing if it would have to wait."""
    rest = memoryview(data)
    while rest:
        if not (taken := stream.write(rest)):
            raise OSError("it takes no more")
        rest = rest[taken:]
    stream.flush()


def silence(stream: TextIO) -> None:
    """Discard what a broken stream still holds, which Python would try to write again at exit."""
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


def _delimited(separator: str) -> Callable[[Frames, Path], None]:
    def write(frames: Frames, path: Path) -> None:
        with path.open("wb") as file:
            for i, frame in enumerate(frames):
                guarded(frame).write_csv(file, include_header=i == 0, separator=separator)

    return write


def _write_parquet(frames: Frames, path: Path) -> None:
    """Scores hardly compress, so Snappy is used: it takes a fifth of the default's time."""
    begun = list(islice(frames, 2))
    try:
        if len(begun) == 1:
            begun[0].write_parquet(path, compression="snappy")
            return
        with tempfile.TemporaryDirectory(".part", ".robirt", path.parent) as folder:
            parts: list[Path] = []
            while begun:  # each frame is let go before the next is made
                parts.append(Path(folder, f"{len(parts)}.part"))
                begun.pop(0).write_parquet(
                    parts[-1], compression="lz4", statistics=False, row_group_size=_ROW_GROUP
                )
                begun = begun or list(islice(frames, 1))
            joined = pl.scan_parquet(parts, glob=False)
            joined.sink_parquet(path, compression="snappy", row_group_size=2 * _ROW_GROUP)
    except pl.exceptions.ComputeError as error:  # how Polars reports a full disk
        raise OSError(str(error)) from error


def _write_json(frames: Frames, path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write("[")
        for i, frame in enumerate(frame for frame in frames if frame.height):
            file.write("," * (i > 0) + "\n" + frame.write_ndjson().rstrip().replace("\n", ",\n"))
        file.write("\n]\n")


def _write_workbook(frames: Frames, path: Path) -> None:
    import xlsxwriter

    held: list[pl.DataFrame] = []
    for frame in frames:
        held.append(frame)
        lengths = [c.str.len_chars().max() or 0 for c in frame.select(pl.col(pl.String))]
        if (
            sum(map(len, held)) >= _SHEET_ROWS
            or frame.width > _SHEET_COLUMNS
            or max(lengths, default=0) > _SHEET_CELL_LENGTH  # type: ignore[operator]
        ):
            raise InputError("The table is too large for a worksheet. Write .csv or .parquet.")
    table = pl.concat(held).with_columns(pl.col(pl.Float32, pl.Float64).fill_nan(None))
    workbook = xlsxwriter.Workbook(path, {"constant_memory": True})
    sheet = workbook.add_worksheet()
    sheet.freeze_panes(1, 0)
    for i, row in enumerate(chain([table.columns], table.iter_rows())):
        for j, value in enumerate(row):
            if isinstance(value, int | float) and abs(value) < 1e15:  # what a cell holds exactly
                sheet.write(i, j, value)
            elif value is not None:
                sheet.write_string(i, j, str(value))
    try:
        workbook.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise OSError(str(error)) from error


_WRITERS = {
    ".csv": _delimited(","),
    ".tsv": _delimited("\t"),
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
    ".json": _write_json,
}
