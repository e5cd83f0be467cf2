"""The trainer tab's work, without Qt or torch: labels, their checks, a run and its result."""
