"""One module a file format, and the tables that list them."""
