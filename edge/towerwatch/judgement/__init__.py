"""Evidence to states and episodes. Nothing here does I/O or reads a clock."""
