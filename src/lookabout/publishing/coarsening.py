"""A network's weights at about four bits each, for a phone, with answers close to the original's.

Each input's weights are rounded in turn, and the error is made up for by those of the inputs that
usually move with it (Frantar et al., GPTQ, 2023). Deflate then finds the bits that were saved.
"""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import numpy_helper
from scipy import linalg

from lookabout.engines.graph import Graph
from lookabout.types import Arrays, Floats, Ints

# The operators with 8-bit weights, and which of their inputs has the weights' scales.
_SCALES_AT = {"DynamicQuantizeMatMul": 2, "QAttention": 4}
_STEP_IN_SPREADS, _TABLE_STEP_IN_SPREADS = 0.21, 1 / 16
_LARGE_TABLE = 30_000
# In mean variances, for one sample. A few say little about other pictures.
_DAMPING = 1.0
_BLOCK_ROWS = 32


def coarsened(serialised: bytes, samples: Sequence[Arrays] = ()) -> bytes:
    """`samples` are typical inputs. A graph with no 8-bit weights comes back as it is."""
    model = onnx.load_from_string(serialised)
    layers = [node for node in model.graph.node if node.op_type in _SCALES_AT]
    if not layers:
        return serialised
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    moments = _input_moments(serialised, layers, samples) if samples else []
    for number, layer in enumerate(layers):
        tensors = stored[layer.input[1]], stored[layer.input[_SCALES_AT[layer.op_type]]]
        levels, scales = map(numpy_helper.to_array, tensors)
        steps = np.maximum(_STEP_IN_SPREADS * levels.std(axis=0, dtype=np.float32), 1)
        wanted = levels / steps
        if samples:
            wanted = _made_up_for(wanted, moments[number], _DAMPING / len(samples))
        _put(tensors[0], wanted.round().clip(-127, 127).astype(np.int8))
        _put(tensors[1], scales * steps)
    for tensor in stored.values():
        if tensor.data_type == onnx.TensorProto.FLOAT16 and np.prod(tensor.dims) > _LARGE_TABLE:
            table = numpy_helper.to_array(tensor).astype(np.float32)
            step = 2 ** np.round(np.log2(_TABLE_STEP_IN_SPREADS * table.std() + 1e-9))
            _put(tensor, (np.round(table / step) * step + 0).astype(np.float16))
    return bytes(model.SerializeToString())


def _put(tensor: onnx.TensorProto, values: Floats | Ints) -> None:
    tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))


def _input_moments(
    serialised: bytes, layers: list[onnx.NodeProto], samples: Sequence[Arrays]
) -> list[Floats]:
    """For each layer, the second moments (inputs, inputs) of what it is given."""
    model = onnx.load_from_string(serialised)
    unquantised = {
        node.output[0]: node.input[0]
        for node in model.graph.node
        if node.op_type == "DynamicQuantizeLinear"
    }
    names = [unquantised.get(layer.input[0], layer.input[0]) for layer in layers]
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
    graph, upper = Graph(model.SerializeToString(), threads=1), dict[str, Floats]()
    for sample in samples:
        outputs = graph(**sample)
        for name in names:
            rows = outputs[name].reshape(-1, outputs[name].shape[-1])
            # One triangle, summed in place: NumPy's copies took longer than the products.
            upper[name] = linalg.blas.ssyrk(1, rows.T, 1, upper.get(name), overwrite_c=True)
    return [np.triu(upper[name], 1).T + upper.pop(name) for name in names]


def _made_up_for(weights: Floats, moments: Floats, damping: float) -> Floats:
    """(inputs, outputs), each moved by the rounding of those before. The liveliest go first."""
    order = np.argsort(-np.diag(moments))
    damped = moments[order][:, order]
    damped[np.diag_indices_from(damped)] += damping * np.diag(moments).mean()
    # The factor of the moments themselves, taken from the last row up, saves GPTQ's inverse.
    shares = np.flip(linalg.cholesky(np.flip(damped), lower=True))
    shares = np.ascontiguousarray((shares / np.diag(shares)).T)
    wanted, errors = weights[order], weights[order]
    for start in range(0, len(order), _BLOCK_ROWS):
        end = min(start + _BLOCK_ROWS, len(order))
        wanted[start:end] += shares[start:end, :start] @ errors[:start]
        for row in range(start, end):
            wanted[row] += shares[row, start:row] @ errors[start:row]
            errors[row] -= wanted[row].round()
    return wanted[np.argsort(order)]
