"""GEEF-Net checkpoints to ONNX."""
