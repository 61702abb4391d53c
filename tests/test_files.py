"""Locks, atomic writes and output paths."""

import errno
import os
import stat

import pytest
from conftest import read_store_files

import ldarepro
from ldarepro.reproduce.experiment import run_experiment
from ldarepro.runs.files import hold_lock, open_atomic, write_text
from ldarepro.runs.store import Store

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs flock, symbolic links and named pipes")


@pytest.mark.parametrize("code", ["ENOLCK", "ENOTSUP", "EOPNOTSUPP", "ENOSYS", "EIO"])
@pytest.mark.parametrize("has_lock_file", [False, True])
def test_a_file_system_that_cannot_lock_is_reported(code, has_lock_file, tiny_config, tmp_path, monkeypatch):
    def fail_flock(*arguments):
        raise OSError(getattr(errno, code), "flock failed")

    if has_lock_file:
        (tmp_path / ".lock").touch()
    monkeypatch.setattr("fcntl.flock", fail_flock)
    with pytest.raises(OSError, match="flock failed") as raised:
        run_experiment(tiny_config, tmp_path)
    assert (f"{tmp_path}, because its file system does not support locks" in str(raised.value)) == (code != "EIO")
    assert not read_store_files(tmp_path)


def test_a_lock_is_exclusive_until_released(tmp_path):
    for _ in range(2):
        with hold_lock(tmp_path / "lock"), pytest.raises(ValueError, match="another process"):
            hold_lock(tmp_path / "lock").__enter__()


def test_a_tilde_is_the_home_directory(small_corpus, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    choice = ldarepro.select(small_corpus.counts, [2, 3], estimate=False, sweeps=50, out="~/k")
    assert (tmp_path / "home/k/report.html").is_file()
    assert not (tmp_path / "~").exists()
    assert ldarepro.load_choice("~/k").k == choice.k


def test_concurrent_writers_each_leave_a_complete_file(tmp_path):
    path = tmp_path / "shares.csv"
    with open_atomic(path) as file:
        file.write(b"first")
        file.flush()
        write_text(path, "the second writer")
        assert path.read_text() == "the second writer"
        file.write(b" writer")
    assert path.read_text() == "first writer"
    assert list(tmp_path.iterdir()) == [path]


def test_writing_keeps_a_symlink_and_the_permissions(tmp_path):
    link, target = tmp_path / "link.csv", tmp_path / "target.csv"
    target.write_text("old")
    target.chmod(0o600)
    link.symlink_to(target.name)
    write_text(link, "new")
    assert link.is_symlink()
    assert target.read_text() == "new"
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


def test_a_pipe_is_written_and_not_replaced(tmp_path):
    path = tmp_path / "pipe"
    os.mkfifo(path)
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_text(path, "shares")
        assert reader.read() == b"shares"
    assert path.is_fifo()


def test_a_store_of_symlinks_leaves_their_targets_unchanged(experiment_copy, tiny_config, tmp_path):
    before, linked_directory = read_store_files(experiment_copy), tmp_path / "linked"
    (linked_directory / "fits").mkdir(parents=True)
    for name in before:
        (linked_directory / name).symlink_to(experiment_copy / name)
    run_experiment(tiny_config.replace_fields(topics=range(2, 13)), linked_directory)
    assert read_store_files(experiment_copy) == before
    assert 12 in set(Store(linked_directory).read_all_rows()["k"])


def test_the_next_run_removes_the_temporary_file_of_a_killed_one(experiment_copy, tiny_config):
    unfinished_write = open_atomic(experiment_copy / "states" / "state.npz")
    unfinished_write.__enter__()
    assert list(experiment_copy.glob("states/.*"))
    run_experiment(tiny_config, experiment_copy)
    assert not list(experiment_copy.glob("states/.*"))
