"""A console's inputs and messages as an MCAP file."""
