"""The steps of the trainer tab."""
