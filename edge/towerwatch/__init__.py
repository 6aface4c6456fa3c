"""What runs on the box: sensors in, fatigue states out."""

import os
import warnings

__version__ = "0.2.0.dev0"

# onnxruntime reads this once, at import; its Python switch comes too late to stop the first report.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# JetPack 6 has Python 3.10, and nothing that its users can do about LiteRT's plans belongs on their screen.
warnings.filterwarnings("ignore", "ai-edge-litert support for Python", FutureWarning)
