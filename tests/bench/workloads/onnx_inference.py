"""onnx_inference.py FILE RUNS THREADS: runs a model of images in ONNX Runtime."""

import os
import sys

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library is loaded

import numpy as np  # noqa: E402
import onnxruntime  # noqa: E402

onnxruntime.disable_telemetry_events()
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = int(sys.argv[3])
session = onnxruntime.InferenceSession(sys.argv[1], options, providers=["CPUExecutionProvider"])
images = np.random.default_rng(1).random(session.get_inputs()[0].shape, np.float32)
for _ in range(int(sys.argv[2])):
    (features,) = session.run(None, {"images": images})
print(features.sum())
