"""Computation on surfaces, volumes and points. No files and no learning."""
