"""The PCA projector as a loop of matrix products, because ONNX has no eigendecomposition.

This is Niklasson's trace-correcting purification. For a symmetric X with eigenvalues in (0, 1), X^2 decreases
the trace, 2X - X^2 increases it, and both preserve the eigenvalue order. Each iteration applies the one that
moves the trace towards k, so the k largest eigenvalues converge to 1 and the others to 0. An iteration costs
one matrix product for any k.
"""

from typing import Any

import numpy as np
from onnxscript import DOUBLE, ir, opset18, script

from .projectors import EIGENVALUE_TOLERANCE

op: Any = opset18  # onnxscript's type annotations reject a constant as an input
_Doubles: Any = DOUBLE[...]  # type: ignore[misc]


@script()
def _compute_top_projector(initial_matrix: _Doubles, identity: _Doubles, rank: _Doubles) -> _Doubles:
    axes = op.Constant(value_ints=[-2, -1])
    matrix = op.Identity(initial_matrix)
    for _iteration in range(150):  # separates eigenvalues that differ by EIGENVALUE_TOLERANCE
        # The transpose keeps rounding errors symmetric, so the eigenvalues stay real.
        residual = matrix - op.MatMul(matrix, op.Transpose(matrix, perm=[0, 1, 3, 2]))
        trace_error = op.ReduceSum(matrix * identity, axes) - rank
        # The idempotency error is negative if rounding has moved an eigenvalue outside [0, 1].
        idempotency_error = op.ReduceSum(residual * identity, axes)
        decreases_trace = op.CastLike(trace_error * idempotency_error > 0.0, matrix)
        matrix = matrix + residual - 2.0 * decreases_trace * residual
        has_converged = op.ReduceMax(op.Abs(trace_error) + op.Abs(idempotency_error), keepdims=0) < 1e-9
        if has_converged:
            break
    return matrix


def build_onnx_projector(gram: Any, start: int, stop: int) -> Any:
    """Add the ONNX nodes that are equivalent to `projectors.compute_projector`."""

    def create_constant(value: Any) -> Any:
        return op.Constant(value=ir.tensor(np.asarray(value, np.float64)))

    identity = create_constant(np.eye(gram.shape[-1]))
    trace = op.ReduceSum(op.Mul(gram, identity), op.Constant(value_ints=[-2, -1]))
    scaled = op.Div(gram, op.Max(op.Add(trace, trace), create_constant(np.finfo(np.float64).tiny)))
    # The diagonal shift prevents rounding from making zero eigenvalues negative.
    initial_matrix = op.Add(scaled, op.Mul(identity, create_constant(EIGENVALUE_TOLERANCE)))
    projector = _compute_top_projector(initial_matrix, identity, create_constant(stop))
    return (
        op.Sub(projector, _compute_top_projector(initial_matrix, identity, create_constant(start)))
        if start
        else projector
    )
