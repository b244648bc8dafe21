"""Fetching an operator's network, and giving it the input and output that Lookabout uses."""

import json
import os
from dataclasses import asdict

import numpy as np

from lookabout.engines import hub
from lookabout.engines.graph import Graph
from lookabout.engines.protocol import Files
from lookabout.errors import ModelError
from lookabout.photos.images import Sizing

# For a network that takes any size. It is a multiple of the usual patches: 14, 16 and 32 pixels.
_FREE_SIDE_PX = 224


def plug_in(name: str) -> Files:
    """`name` is FILE.onnx or OWNER/REPOSITORY:FILE.onnx. The graph maps `pixels` to a `vector`."""
    import onnx
    from onnx import helper, numpy_helper

    repository, _, file = name.rpartition(":")
    if not os.path.isfile(name) and not repository:
        raise ModelError(f"{name} does not exist; give FILE.onnx or OWNER/REPOSITORY:FILE.onnx")
    path = name if os.path.isfile(name) else hub.download(repository, file)
    try:
        network = onnx.load(path)
    except Exception as error:  # onnx, protobuf and the disk share no base class.
        raise ModelError(f"{name} is not a readable ONNX file ({error})") from error

    graph = network.graph
    weights = {tensor.name for tensor in graph.initializer}
    inputs = [port for port in graph.input if port.name not in weights]
    shape = [size.dim_value for size in inputs[0].type.tensor_type.shape.dim] if inputs else []
    if len(inputs) != 1 or len(shape) != 4 or shape[1] not in (0, 3) or not graph.output:
        raise ModelError(f"{name} must take one input, of shape (batch, 3, height, width)")
    height, width = (side or _FREE_SIDE_PX for side in shape[2:])

    constants = {
        "lookabout_batch": np.ones(4, np.int64),
        "lookabout_mean": hub.PIXEL_MEAN.astype(np.float32),
        "lookabout_std": hub.PIXEL_STD.astype(np.float32),
    }
    graph.initializer.extend(numpy_helper.from_array(v, name) for name, v in constants.items())
    steps = [f"lookabout_{number}" for number in range(6)]
    input_type, floats = inputs[0].type.tensor_type.elem_type, onnx.TensorProto.FLOAT
    nodes = [
        helper.make_node("Cast", ["pixels"], steps[:1], to=floats),
        helper.make_node("Expand", [steps[0], "lookabout_batch"], steps[1:2]),
        helper.make_node("Sub", [steps[1], "lookabout_mean"], steps[2:3]),
        helper.make_node("Div", [steps[2], "lookabout_std"], steps[3:4]),
        helper.make_node("Transpose", steps[3:4], steps[4:5], perm=[0, 3, 1, 2]),
        helper.make_node("Cast", steps[4:5], [inputs[0].name], to=input_type),
        *graph.node,
        helper.make_node("Flatten", [graph.output[0].name], steps[5:], axis=0),
        helper.make_node("Cast", steps[5:], ["vector"], to=floats),
    ]
    graph.CopyFrom(
        helper.make_graph(
            nodes,
            "lookabout",
            [helper.make_tensor_value_info("pixels", onnx.TensorProto.UINT8, [height, width, 3])],
            [helper.make_tensor_value_info("vector", floats, [1, "width"])],
            graph.initializer,
        )
    )
    try:
        serialised = network.SerializeToString()
        Graph(serialised, threads=1)(pixels=np.zeros((height, width, 3), np.uint8))
    except Exception as error:  # Nor do onnxruntime's errors.
        raise ModelError(f"{name} does not run on {width} x {height} pixels: {error}") from error
    sizing = Sizing(height * width, 1, width / height)
    return {"extract.onnx": serialised, "sizing.json": json.dumps(asdict(sizing)).encode()}
