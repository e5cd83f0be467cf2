"""Landmarking many scans: in child processes or on a cluster, and resumably."""
