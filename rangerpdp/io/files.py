"""Writing a file so that it appears whole or not at all."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rangerpdp.errors import InputError

PathLike = str | os.PathLike[str]


def destination(path: PathLike) -> Path:
    """Check that a file can go at `path`, before the work that fills it."""
    target = Path(path).expanduser().resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is a folder or a device. Name a file.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: its folder does not exist. Create it first.")
    return target


@contextmanager
def whole_file(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` if the block succeeds."""
    target = destination(path)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".rangerpdp-") as scratch:
        draft = Path(scratch, target.name)
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
