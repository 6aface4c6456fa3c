"""Live devices, each turned into timestamped samples."""
