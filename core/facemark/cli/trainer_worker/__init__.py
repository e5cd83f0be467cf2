"""The trainer tab's child process."""
