"""Landmark files: one module a format, listed in `table`."""
