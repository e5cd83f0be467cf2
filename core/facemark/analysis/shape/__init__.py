"""Geometric morphometrics: superimposing shapes, their components, outliers and missing points."""
