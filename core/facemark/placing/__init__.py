"""From a scan to its landmarks, and the model file that makes it possible."""
