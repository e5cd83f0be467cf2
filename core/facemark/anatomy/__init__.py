"""The nouns of Facemark, as plain arrays."""
