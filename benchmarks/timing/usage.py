"""Runs a command, then prints its seconds, CPU seconds and peak kilobytes: python usage.py COMMAND...

Sampling misses the peak of a short run. The kernel's own figure starts from the parent's size, so the parent is
this small program.
"""

import os
import sys
import time

start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
seconds = time.perf_counter() - start
print("\nusage:", seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
