"""What a user does to train a model. The modules that the window imports load no torch."""
