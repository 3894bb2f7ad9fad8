"""Whatever stops a command, each output is the earlier file or the whole new one."""

import os
import random
import resource
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

COMMAND = os.environ.get("TANGENTIA_COMMAND", Path(__file__).resolve().parents[2] / "target/debug/tangentia")
KILLS = int(os.environ.get("TANGENTIA_KILLS", 4))
EARLIER = b"the earlier file"
JOBS = {
    "fit": "fit rows.npy --effort fast --checkpoint state --checkpoint-every 0 --epochs 6 -o out.model",
    "update": "update first.model rows.npy -o out.model",
    "tune": "tune rows.npy --method ae --epochs 20 --search dims=2,3 -o out.model",
    "embed": "embed first.model many.npy --with code,map -o out.parquet",
}


class Job:
    def __init__(self, folder, line):
        self.folder, self.words, self.output = folder, line.split(), folder / line.split()[-1]
        started = time.perf_counter()
        assert self.start().wait() == 0
        self.seconds, self.whole = time.perf_counter() - started, self.output.read_bytes()
        self.names = {path.name for path in folder.iterdir()}

    def start(self, command=COMMAND, **options):
        self.output.write_bytes(EARLIER)
        words = [command, *self.words, "--quiet"]
        return subprocess.Popen(words, cwd=self.folder, stderr=subprocess.PIPE, text=True, **options)

    def assert_nothing_is_lost(self):
        assert self.output.read_bytes() in (EARLIER, self.whole)
        # A kill between two system calls can leave a finished file under its hidden, temporary name.
        assert {path.name for path in self.folder.glob("[!.]*")} <= self.names | {"state"}


@pytest.fixture(scope="module", params=JOBS)
def job(request):
    with tempfile.TemporaryDirectory() as name:
        folder, rows = Path(name), np.random.default_rng(0).random((30_000, 12), np.float32)
        np.save(folder / "many.npy", rows)
        np.save(folder / "rows.npy", rows[:400])
        words = shlex.split("fit rows.npy --effort fast -q -o first.model")
        subprocess.run([COMMAND, *words], cwd=folder, check=True)
        yield Job(folder, JOBS[request.param])


def test_a_kill_at_any_moment_loses_nothing_and_a_checkpoint_resumes(job):
    moments, killed = random.Random(0), 0
    for turn in range(KILLS):
        process = job.start()
        time.sleep(job.seconds * 1.1 * (turn + moments.random()) / KILLS)
        process.kill()
        killed += process.wait() == -signal.SIGKILL
        job.assert_nothing_is_lost()
        if (job.folder / "state").exists():
            assert job.start().wait() == 0 and job.output.read_bytes() == job.whole
    assert killed > 0


def test_a_full_disk_is_an_error(job):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(job.whole) // 2,) * 2)

    process = job.start(preexec_fn=limit, restore_signals=False)
    assert "too large" in process.communicate()[1] and process.returncode == 1
    assert job.output.read_bytes() == EARLIER
    job.assert_nothing_is_lost()


def test_a_read_only_folder_is_an_error(job):
    # Nothing is read-only for root.
    command, nobody = (
        shutil.copy(COMMAND, job.folder / ".command"),
        {"user": 65534} if os.getuid() == 0 else {},
    )
    job.folder.chmod(0o555)
    process = job.start(command, **nobody)
    error = process.communicate()[1]
    job.folder.chmod(0o700)
    assert process.returncode == 1 and "Permission denied" in error and job.output.read_bytes() == EARLIER


def test_too_little_memory_loses_nothing(job, monkeypatch):
    # Rust's printing of a backtrace waits for ever if it runs out of memory.
    monkeypatch.setenv("RUST_BACKTRACE", "0")
    statuses = set()
    for megabytes in (1, 4, 8, 16, 4096):
        process = job.start(
            preexec_fn=lambda size=megabytes << 20: resource.setrlimit(resource.RLIMIT_DATA, (size, size))
        )
        process.communicate(timeout=60)
        statuses.add(process.returncode == 0)
        assert job.output.read_bytes() == (job.whole if process.returncode == 0 else EARLIER)
        job.assert_nothing_is_lost()
    assert statuses == {False, True}
