"""The speed table, from one run: `python -m benchmarks`."""

from benchmarks import camera_speed, console, feed_latency, report, signals
from benchmarks.table import print_rows

print_rows(row for part in (camera_speed, signals, console, feed_latency, report) for row in part.measure())
