"""Work in a child process, so that neither a crash nor a cancel there costs anything else."""
