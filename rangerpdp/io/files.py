"""Writing a file so that it appears whole or not at all."""

from __future__ import annotations

import gzip
import os
import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from rangerpdp.errors import InputError

PathLike = str | os.PathLike[str]
_GZIP_PIECE = 4 * 2**20
_SCRATCH = ".rangerpdp-"


def destination(path: PathLike) -> Path:
    """Check that a file can go at `path`, before the work that fills it."""
    target = Path(path).expanduser().resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is a folder or a device. Name a file.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: its folder does not exist. Create it first.")
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError(f"Cannot write {path}: it is read-only. Choose another name.")
    try:
        os.rmdir(tempfile.mkdtemp(dir=target.parent, prefix=_SCRATCH))
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: the folder {target.parent} takes no new files "
            f"({error.strerror}). Choose another folder."
        ) from error
    return target


@contextmanager
def whole_file(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` if the block succeeds."""
    target = destination(path)
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=_SCRATCH) as scratch:
            draft = Path(scratch, target.name)
            yield draft
            with draft.open("r+b") as written:  # a full disk may show only now
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        if error.errno is None:
            raise
        # Its own message names the scratch file, or none.
        raise OSError(error.errno, f"Cannot write {path}: {os.strerror(error.errno)}.") from error


def write_gzip(path: PathLike, content: bytes) -> None:
    """Write `content` compressed, on all cores: gzip files joined together are one gzip file."""
    view = memoryview(content)
    pieces = (view[start : start + _GZIP_PIECE] for start in range(0, len(view), _GZIP_PIECE))
    compress = partial(gzip.compress, compresslevel=1, mtime=0)
    with whole_file(path) as draft, draft.open("wb") as file, ThreadPoolExecutor() as pool:
        file.writelines(pool.map(compress, pieces))
