"""What runs on the box: sensors in, fatigue states out."""

import os

__version__ = "0.2.0.dev0"

# onnxruntime reads this once, at import; its Python switch comes too late to stop the first report.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
