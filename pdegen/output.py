"""The rule for every writer: the output appears whole or not at all, and replaces only when forced."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import UserError

StrPath = str | os.PathLike[str]


def check_output(path: StrPath, *, force: bool, size: int = 0) -> Path:
    """Refuse, before any work is done, an output of `size` bytes that could not be written."""
    path = Path(path)
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name a new path for the output.")
    if path.exists() and not path.is_file():
        raise UserError(f"{path} is not a regular file. Name a new path for the output.")
    if path.exists() and not force:
        raise UserError(
            f"{path} already exists. Choose another output, or replace it with --force (Python: force=True)."
        )
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir():
        raise UserError(f"Cannot write {path}: {folder} is a file, not a folder.")
    free = shutil.disk_usage(folder).free
    if size > free:
        raise UserError(
            f"{path} needs {size / 1e9:,.1f} GB but its disk has {free / 1e9:,.1f} GB free. "
            "Ask for fewer samples, points or snapshots, or write to another disk."
        )
    return path


@contextmanager
def whole_file(path: StrPath, *, force: bool, size: int = 0) -> Iterator[Path]:
    """Yield a draft path to write to. It becomes `path` if the block ends without an error."""
    path = check_output(path, force=force, size=size)
    path.parent.mkdir(parents=True, exist_ok=True)
    # A folder, so that the draft keeps the name that libraries read the format from.
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        yield draft
        check_output(path, force=force)  # another process may have taken the name meanwhile
        draft.replace(path)


def write_text(path: StrPath, text: str, *, force: bool) -> None:
    with whole_file(path, force=force) as draft:
        draft.write_text(text, encoding="utf-8", newline="")
