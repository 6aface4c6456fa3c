"""Checkpoints to the int8 TFLite and ONNX files that the box loads."""
