"""The functions at the top of `facemark`: the application layer, behind plain arguments."""
