"""What a source's channels and columns mean, which is the same live and in a file."""
