"""DFNN checkpoints to int8 TFLite."""
