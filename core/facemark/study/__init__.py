"""Cases, the edit log and reports."""
