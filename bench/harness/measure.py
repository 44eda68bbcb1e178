"""Runs one command and measures it. Reads /proc, so it needs Linux."""

import contextlib
import ctypes
import os
import re
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

POLL_SECONDS = 0.005
PR_SET_CHILD_SUBREAPER = 36


class Failed(Exception):
    """A case could not be measured."""


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    """Seconds, with those of every process that the command started."""
    engine_cpu: float
    """Seconds of the command's own process."""
    engine_megabytes: float
    """The peak resident memory of the command's own process, when it was last seen alive."""


def measure(command: Sequence[str], folder: Path, environment: Mapping[str, str], limit: float) -> Cost:
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            kilobytes = watch_memory(process.pid, started + limit)
        except BaseException:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            raise
        wall = time.perf_counter() - started
        engine_cpu = own_cpu(process.pid)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            ending = output.read()[-2000:].decode(errors="replace")
            raise Failed(f"`{' '.join(command)}` exited with {process.returncode}:\n{ending}")
    return Cost(wall, usage.ru_utime + usage.ru_stime + orphans_cpu(), engine_cpu, kilobytes * 1024 / 1e6)


def watch_memory(process: int, deadline: float) -> int:
    """Waits for the exit, and gives the peak in kilobytes. The figure from `wait4` would include children."""
    peak, pause = 0, POLL_SECONDS / 10
    with open(os.pidfd_open(process)) as exited:
        while not select.select([exited], [], [], pause)[0]:
            if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text()):
                peak = int(found[1])
            if time.perf_counter() > deadline:
                raise Failed("it ran past the time limit")
            pause = min(pause * 1.2, POLL_SECONDS)
    return peak


def orphans_cpu() -> float:
    """`pulumi` kills its plugins without waiting for them, so their time is counted here."""
    time.sleep(0.05)
    seconds = 0.0
    with contextlib.suppress(ChildProcessError):
        while (ended := os.wait4(-1, os.WNOHANG))[0]:
            seconds += ended[2].ru_utime + ended[2].ru_stime
    return seconds


def own_cpu(process: int) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
