"""Meshes, point clouds, volumes and DICOM. `table` is the way in."""
