"""Files that devices and their tools save, each turned into timestamped samples."""
