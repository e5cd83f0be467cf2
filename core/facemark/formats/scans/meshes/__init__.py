"""One module a mesh format. Each `read` gives a RawMesh, which `repair` makes a Surface.

VTK reads VTP and text STL, and trimesh GLB. docs/development/mesh-readers.md has the measurements
that keep the other formats from them: VTK crashes on a PLY or a legacy VTK file that is cut short
or damaged, and trimesh is slower and takes a text file that is cut short for a whole one.
"""
