"""The trainer tab: its commands and their state here, what shows them in `pages`."""
