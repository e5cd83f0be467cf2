"""From landmarked specimens to a model, and how good it is."""
