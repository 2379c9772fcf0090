"""One writer at a time in a folder."""

import errno
import fcntl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from opsieve.conformance.errors import UsageError
from opsieve.conformance.storage.locks import claimed_output, locked
from support.commands import PATIENCE


def is_free(folder):
    try:
        with claimed_output(folder):
            return True
    except UsageError as error:
        assert "another opsieve run is writing there" in str(error)
        return False


@pytest.mark.parametrize("lock", [locked, claimed_output])
def test_a_lock_makes_its_folder_and_leaves_nothing_behind(tmp_path, lock):
    folder = tmp_path / "new/folder"
    (tmp_path / "link").symlink_to(folder)
    with pytest.raises(KeyError), lock(folder):
        assert [is_free(each) for each in (folder, tmp_path / "link", folder.parent)] == [False, False, True]
        raise KeyError
    assert is_free(folder)
    assert not list(folder.iterdir())


def test_locked_waits_its_turn(tmp_path, monkeypatch):
    asking, flock = threading.Event(), fcntl.flock

    def read():
        with locked(tmp_path):
            return (tmp_path / "note").read_text(), is_free(tmp_path)

    with ThreadPoolExecutor(1) as pool, locked(tmp_path):
        monkeypatch.setattr(fcntl, "flock", lambda *arguments: asking.set() or flock(*arguments))
        second = pool.submit(read)
        assert asking.wait(PATIENCE)
        (tmp_path / "note").write_text("first")
    assert second.result() == ("first", False)


@pytest.mark.parametrize("outer", [locked, claimed_output])
def test_a_profile_in_the_output_folder_does_not_deadlock(tmp_path, monkeypatch, outer):
    flock = fcntl.flock  # never waiting makes a deadlock an error
    monkeypatch.setattr(fcntl, "flock", lambda descriptor, how: flock(descriptor, how | fcntl.LOCK_NB))
    with outer(tmp_path):
        with locked(tmp_path / "profiles/.."), locked(tmp_path / "profiles"):
            pass
        assert not is_free(tmp_path)


def test_a_child_process_does_not_keep_the_lock(tmp_path):
    with claimed_output(tmp_path):
        child = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, close_fds=False)
    with child:
        child.stdin.write(b"x")
        assert child.stdout.read(1) == b"x"
        assert is_free(tmp_path)


def test_a_file_system_without_locks_is_usable(tmp_path, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    assert is_free(tmp_path)
