"""Training in a process of its own. Commands go in, rate-limited events come out, and neither side waits."""
