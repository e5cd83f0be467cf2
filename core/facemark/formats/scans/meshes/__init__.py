"""One module a mesh format. Each `read` gives a RawMesh, which `repair` makes a Surface.

VTK, trimesh and NumPy do the reading. Around each call stand the checks that it lacks, as VTK can
crash on a file that is cut short or damaged. See docs/development/mesh-readers.md.
"""
