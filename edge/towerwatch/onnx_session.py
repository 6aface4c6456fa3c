"""How every ONNX net is loaded: quietly, for the CPU, and with no thread pool to spin."""

from pathlib import Path
from typing import Any

_FATAL_ONLY = 4


def load_session(path: Path) -> Any:
    # Imported here because it costs 40 MB, and a console may have no net to run.
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = _FATAL_ONLY
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
