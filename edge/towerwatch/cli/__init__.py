"""The `towerwatch` command. Heavy libraries are imported inside each command, to keep it quick."""
