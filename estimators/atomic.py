"""Files that appear whole or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a draft, which takes the place of `path` only when the block ends without an error."""
    draft = path.with_name(f".lanczos-verify-{secrets.token_hex(6)}.part")
    try:
        with draft.open("xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if error.errno in NO_ROOM:
            raise OSError(f"{path} was not written: {error.strerror}; free some space or write elsewhere") from None
        if error.filename == str(draft):
            raise OSError(f"cannot write {path}: {error.strerror}; choose a folder that you can write to") from None
        raise
    finally:
        with suppress(OSError):
            draft.unlink()
