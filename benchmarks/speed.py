"""Measures throughput, latency and memory. Run it on an idle machine, after ./test.sh."""

import argparse

from end_to_end import measure_end_to_end
from latency_and_memory import measure_latency_and_memory
from stages import measure_stages

SECTIONS = ("stages", "paths", "reports")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only",
        choices=(*SECTIONS, "baseline"),
        help="run one section; 'baseline' compares only the app and the baseline",
    )
    parser.add_argument("--seconds", type=float, default=4, help="input duration for throughput")
    parser.add_argument("--memory-seconds", type=float, default=100, help="input duration for memory")
    parser.add_argument("--repeats", type=int, default=3, help="run count per measurement")
    args = parser.parse_args()
    sections = [args.only] if args.only else SECTIONS
    if "stages" in sections:
        measure_stages()
    if "paths" in sections or "baseline" in sections:
        measure_end_to_end(args.seconds, args.repeats, baseline_only="baseline" in sections)
    if "reports" in sections:
        measure_latency_and_memory(args.memory_seconds, args.repeats)


if __name__ == "__main__":
    main()
