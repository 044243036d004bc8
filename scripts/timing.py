"""Whole-process timing, shared by the benchmarks."""

import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"


@dataclass(frozen=True)
class Timed:
    report: dict[str, Any]
    """The JSON object that the process printed, if any."""
    seconds: float
    megabytes: float
    """The peak memory of its largest process."""

    @property
    def ess(self) -> float:
        return min(each["ess"] for each in self.report["parameters"].values())

    @property
    def rate(self) -> float:
        return self.ess / self.seconds

    def distance(self, other: "Timed") -> float:
        """The largest gap between two runs' means, in posterior sds."""
        ours, theirs = self.report["parameters"], other.report["parameters"]
        return max(abs(ours[name]["mean"] - each["mean"]) / each["sd"] for name, each in theirs.items() if name in ours)


def timed(*command: object, cores: int = 1, allowed: int = 0) -> Timed:
    """Run a command on the last `cores` cores, from its start to its exit, whose status must be 0 or `allowed`."""
    chosen = sorted(os.sched_getaffinity(0))[-cores:]
    began = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, preexec_fn=lambda: os.sched_setaffinity(0, chosen)
    )
    assert process.stdout
    printed = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, allowed):
        raise SystemExit(f"{' '.join(map(str, command))} exited with {process.returncode}")
    return Timed(json.loads(printed) if printed.startswith(b"{") else {}, seconds, usage.ru_maxrss / 1024)
