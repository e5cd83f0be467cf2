"""The profile of a cranium: its sex, and how like each sample of a reference it is."""
