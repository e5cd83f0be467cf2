"""Curves and patches on a surface: tracing them between clicks, and their semilandmarks."""
