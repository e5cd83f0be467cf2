"""Reading suture points from the density, relief or colour of the bone."""
