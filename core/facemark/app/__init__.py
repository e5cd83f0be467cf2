"""What a user does, for the window, the commands and Python alike. No Qt and no printing."""
