"""The PDF report and its views. They take plain data, and need no Qt, screen or OpenGL."""
