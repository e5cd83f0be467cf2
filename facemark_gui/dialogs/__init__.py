"""Questions to the user. They ask; commands do."""
