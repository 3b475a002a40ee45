"""quantised_model.py FILE: writes a convolutional ONNX model with random 8-bit weights."""

import sys

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

WIDTHS = [3, 32, 64, 64, 128, 128, 256, 256, 512, 512]

random = np.random.default_rng(1)
constants = {
    "scale": np.array(0.05, np.float32),
    "zero": np.array(128, np.uint8),
    "weight_scale": np.array(0.001, np.float32),
    "weight_zero": np.array(0, np.int8),
}
nodes = [helper.make_node("QuantizeLinear", ["images", "scale", "zero"], ["x0"])]
for layer, (inputs, outputs) in enumerate(zip(WIDTHS, WIDTHS[1:])):
    constants[f"w{layer}"] = random.integers(-63, 64, (outputs, inputs, 3, 3), np.int8)
    stride = 1 if inputs == outputs else 2
    nodes.append(
        helper.make_node(
            "QLinearConv",
            f"x{layer} scale zero w{layer} weight_scale weight_zero scale zero".split(),
            [f"x{layer + 1}"],
            pads=[1] * 4,
            strides=[stride] * 2,
        )
    )
nodes.append(helper.make_node("DequantizeLinear", [nodes[-1].output[0], "scale", "zero"], ["y"]))
nodes.append(helper.make_node("GlobalAveragePool", ["y"], ["features"]))
graph = helper.make_graph(
    nodes,
    "quantised",
    [helper.make_tensor_value_info("images", TensorProto.FLOAT, [1, 3, 224, 224])],
    [helper.make_tensor_value_info("features", TensorProto.FLOAT, [1, WIDTHS[-1], 1, 1])],
    [numpy_helper.from_array(value, name) for name, value in constants.items()],
)
model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
onnx.save(model, sys.argv[1])
