"""The 3D view and the slices: what is drawn, and what the mouse does there."""
