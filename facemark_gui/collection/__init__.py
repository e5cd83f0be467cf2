"""The Collection tab: all the cases as a table, their shapes, and the profile of each."""
