"""One module a mesh format. Each `read` gives a RawMesh, which `repair` makes a Surface."""
