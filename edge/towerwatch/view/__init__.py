"""The live view of a console on this machine, for whoever installs or tests it."""
