"""The parts of benchmarks/speed.py. Whatever is timed runs as a process of its own."""
