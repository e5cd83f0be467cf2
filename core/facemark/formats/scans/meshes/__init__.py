"""One module a mesh format. Each `read` gives a RawMesh, which `repair` makes a Surface.

Most are parsed here, because the libraries fail on a file that is cut short: VTK crashes on such a
PLY, and trimesh takes such an OBJ for a whole one.
"""
