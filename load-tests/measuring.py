"""What a running detector has used, as Linux counts it."""

import re
import time
from pathlib import Path


def cpu_of(detector):
    """Seconds, of all its threads. This is the process's own CPU clock: /proc counts only in hundredths."""
    return time.clock_gettime(~detector.process.pid << 3 | 2)


def peak_mib(detector):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{detector.process.pid}/status").read_text())[1]) >> 10


def beside_baseline(figures, setup, shown):
    ours, theirs = figures["now", setup], figures.get(("baseline", setup))
    if theirs is None:
        return shown(ours)
    return f"{ours / theirs:.2f} of the baseline's ({shown(ours)} against {shown(theirs)})"
