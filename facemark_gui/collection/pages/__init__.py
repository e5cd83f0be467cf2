"""What the Collection tab shows."""
