"""A recording as one self-contained HTML page."""
