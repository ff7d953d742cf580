from pathlib import Path

import pytest
from filelock import FileLock

from affordlab import AffordlabError
from affordlab.datasets.locks import locked_without_trace


@pytest.fixture(params=["posix", "windows"])
def lock_file(request, tmp_path, monkeypatch):
    """Windows is simulated: a lock file cannot be deleted while it is held."""
    locks = []
    unlink = Path.unlink

    def recorded_lock(*arguments, **options):
        locks.append(FileLock(*arguments, **options))
        return locks[-1]

    def unlink_unless_open(path, missing_ok=False):
        if any(lock.is_locked and Path(lock.lock_file) == path for lock in locks):
            raise PermissionError(13, "The file is being used by another process", str(path))
        unlink(path, missing_ok)

    if request.param == "windows":
        monkeypatch.setattr("affordlab.datasets.locks.FileLock", recorded_lock)
        monkeypatch.setattr(Path, "unlink", unlink_unless_open)
    return tmp_path / ".lock-film.gif"


def test_a_second_writer_is_refused_and_nothing_stays_behind(lock_file):
    with locked_without_trace(lock_file, Path("film.gif")):
        refusal = pytest.raises(AffordlabError, match=r"Another command is writing to film\.gif")
        with refusal, locked_without_trace(lock_file, Path("film.gif")):
            pass
        assert lock_file.exists()
    assert not list(lock_file.parent.iterdir())


def test_a_failed_write_keeps_its_own_error_and_leaves_nothing(lock_file):
    with pytest.raises(PermissionError, match="read-only"), locked_without_trace(lock_file, Path("film.gif")):
        raise PermissionError("read-only")
    assert not list(lock_file.parent.iterdir())
