"""A recording as files that other programs open."""
