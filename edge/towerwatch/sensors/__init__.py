"""Devices, files and the simulator, each turned into timestamped samples."""
