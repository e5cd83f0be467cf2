"""The Facemark window."""
