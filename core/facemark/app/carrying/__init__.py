"""Mark it once: putting the points, curves and patches of marked scans on the others."""
