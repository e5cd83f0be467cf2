"""The skull labels, and the training folders and example made from them."""
