"""One module a mesh format. Each `read` gives a RawMesh, which `repair` makes a Surface.

VTK reads VTP and text STL, and trimesh GLB. The others are parsed here, for the reasons that
`tests/benchmarks/mesh_libraries.py` measures: VTK crashes on a PLY or a legacy VTK file that is cut
short or damaged, and trimesh is slower and takes a text file that is cut short for a whole one.
"""
