"""What is worked out from landmarks, whichever file or study they come from."""
