"""Saved runs as a library: find them, score them again, pair their problems, and give intervals. It prints nothing."""
