"""Opens an ONNX model on onnxruntime's CPU back end."""

import onnxruntime


def open_session(model: bytes, *, wide_sums: bool = True) -> onnxruntime.InferenceSession:
    """Without `wide_sums` INT8 runs twice as fast on x86, but saturates silently if the CPU lacks VNNI."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a run is too short to share out, and idle workers spin
    options.add_session_config_entry("session.x64quantprecision", str(int(wide_sums)))
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
