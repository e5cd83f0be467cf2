"""The parts of the window around the viewer. They show the session and ask it for changes."""
