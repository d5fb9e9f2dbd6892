"""A replaced file keeps who may use it, and an error means that nothing changed."""

import contextlib
import errno
import os
import stat
import tempfile
from pathlib import Path

import pytest

import bitfold
from bitfold._common.atomic import replacing

USER, OTHER, TEAM = 60_001, 60_002, 60_003


@pytest.fixture
def path():
    """A file in a folder that every user can reach, as pytest's own are not."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        path = Path(folder, "file")
        path.write_bytes(b"old")
        yield path


def give(path, user, group, mode):
    try:
        os.chown(path, user, group)
    except OSError:
        pytest.skip("only root can stand in for other users")
    path.chmod(mode)


@contextlib.contextmanager
def acting_as(user, groups=()):
    """Leave root's rights for a while. Any other user stays who they are."""
    if os.geteuid():
        yield
        return
    before = os.getegid(), os.getgroups()
    try:
        os.setgroups(groups), os.setegid(user), os.seteuid(user)
        yield
    finally:
        os.seteuid(0), os.setegid(before[0]), os.setgroups(before[1])


def replace(path):
    with replacing(path) as file:
        file.write(b"new")


def access(path):
    found = path.stat()
    return found.st_uid, found.st_gid, stat.S_IMODE(found.st_mode)


def test_root_keeps_the_owner(path):
    give(path, USER, TEAM, 0o640)
    bitfold.save(bitfold.HammingIndex(8), path)
    assert access(path) == (USER, TEAM, 0o640) and bitfold.load(path).n_bits == 8


def test_a_team_keeps_its_file(path):
    give(path, OTHER, TEAM, 0o660)
    with acting_as(USER, [TEAM]):
        replace(path)
    assert access(path) == (USER, TEAM, 0o660) and path.read_bytes() == b"new"


def test_a_groups_rights_do_not_pass_to_another(path):
    give(path, USER, TEAM, 0o660)
    with acting_as(USER):
        replace(path)
    assert access(path) == (USER, USER, 0o600)


@pytest.mark.parametrize(("folder_mode", "file_mode"), [(0o777, 0o644), (0o1777, 0o666)])
def test_another_users_file_is_not_taken_over(path, folder_mode, file_mode):
    give(path, OTHER, OTHER, file_mode)
    path.parent.chmod(folder_mode)
    with acting_as(USER), pytest.raises(PermissionError, match=r"/file'$"):
        replace(path)
    assert path.read_bytes() == b"old" and os.listdir(path.parent) == ["file"]


def test_a_folder_that_cannot_be_listed(path):
    path.parent.chmod(0o333 if os.geteuid() else 0o733)
    with acting_as(USER):
        replace(path.with_name("dropped"))
    assert path.with_name("dropped").read_bytes() == b"new"


def test_extended_attributes_stay_and_the_time_moves_on(path):
    try:
        os.setxattr(path, "user.origin", b"here")
    except (AttributeError, OSError):
        pytest.skip("this file system has no extended attributes")
    os.utime(path, (0, 0))
    with replacing(path):
        pass
    assert os.getxattr(path, "user.origin") == b"here" and path.stat().st_mtime > 0


def test_a_new_file_follows_the_umask(path):
    replace(path.with_name("fresh"))
    assert access(path.with_name("fresh")) == access(path)


@pytest.mark.parametrize("call", ["open", "chmod", "utime", "fsync", "replace", "close"])
@pytest.mark.parametrize("failing", [1, 2])
def test_whichever_call_fails_an_error_means_no_change(path, monkeypatch, call, failing):
    real, calls = getattr(os, call), []

    def unreliable(*args, **options):
        calls.append(call)
        if len(calls) == failing:
            raise OSError(errno.EIO, "Input/output error")
        return real(*args, **options)

    with monkeypatch.context() as patch:
        patch.setattr(os, call, unreliable)
        try:
            replace(path)
        except OSError:
            expected = b"old"
        else:
            expected = b"new"
    assert calls and path.read_bytes() == expected and os.listdir(path.parent) == ["file"]


def test_a_name_that_ends_like_a_folder_is_refused(path):
    with pytest.raises(ValueError, match="regular file"):
        replace(f"{path}/")
    assert path.read_bytes() == b"old"
