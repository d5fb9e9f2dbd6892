"""Replace a file all at once, or not at all."""

import contextlib
import errno
import os
import shutil
import stat
from collections.abc import Iterator
from typing import BinaryIO


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a new file that takes the place of `path` once it is whole and on disk.

    An error means that nothing has changed. Maps of the earlier file stay valid, because it is
    unlinked and never written to.
    """
    target = os.path.realpath(path)
    exists = os.path.exists(target)
    if (exists and not os.path.isfile(target)) or os.fspath(path).endswith(os.sep):
        raise ValueError(f"path must name a regular file, and {os.fspath(path)} is not one")
    folder, name = os.path.split(target)
    temporary = os.path.join(folder, f".{name[:50]}.{os.urandom(6).hex()}.tmp")
    # Nobody else may open it before it has the earlier file's permissions.
    mode = 0o600 if exists else 0o666
    try:
        with open(temporary, "x+b", opener=lambda at, flags: os.open(at, flags, mode)) as file:
            if exists:
                _copy_access(target, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        if isinstance(error, OSError) and error.filename in (temporary, target):
            raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
        raise
    _sync_folder(folder)


def _copy_access(old: str, new: str) -> None:
    """Give `new` the owner, group and permissions of `old`, as far as this user may."""
    before, now = os.stat(old), os.stat(new)
    keeps_group = before.st_gid == now.st_gid or _change_owner(new, -1, before.st_gid)
    keeps_owner = before.st_uid == now.st_uid or _change_owner(new, before.st_uid, -1)
    # A folder that anyone may write to is no leave to take over a file that its owner protects.
    if not keeps_owner and not os.access(old, os.W_OK, effective_ids=True):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), old)
    shutil.copystat(old, new)  # With access control lists, but also with the old times.
    os.utime(new)
    if not keeps_group:
        # The group's rights were not meant for this other group, which gets what anyone has.
        mode = stat.S_IMODE(before.st_mode)
        os.chmod(new, mode & ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3)


def _change_owner(path: str, user: int, group: int) -> bool:
    try:
        os.chown(path, user, group)
    except OSError as error:
        # The second is for an id that this container has no number for.
        if error.errno not in (errno.EPERM, errno.EINVAL):
            raise
        return False
    return True


def _sync_folder(folder: str) -> None:
    """Hurry the new name to disk. The file is in place by now, so a failure here is no error."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
