"""The live and replay loops that connect sensors, the core and the outputs."""
