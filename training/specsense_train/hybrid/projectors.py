"""Reconstruction of matrices from a range of singular components, through a custom torch operator."""

from typing import Any

import torch
from torch import Tensor

from .complex_math import split_complex

EIGENVALUE_TOLERANCE = 1e-13  # eigenvalues closer than this fraction of the trace are treated as equal


@torch.library.custom_op("specsense::projector", mutates_args=())
def compute_projector(gram: Tensor, start: int, stop: int) -> Tensor:
    """Return the projector onto eigenvectors `start:stop` of the Hermitian `gram`, by descending eigenvalue.

    purification.py has the ONNX translation.
    """
    basis = torch.linalg.eigh(-gram).eigenvectors[..., start:stop]
    return basis @ basis.mH


def _save_context(ctx: Any, inputs: tuple[Tensor, int, int], output: Tensor) -> None:
    ctx.save_for_backward(inputs[0])
    ctx.component_slice = slice(*inputs[1:])


def _compute_gradient(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
    """Backward pass that stays finite for repeated eigenvalues, which low-rank matrices have.

    The gradient of torch.linalg.eigh does not. A projector's gradient involves only the eigenvalue pairs
    with one index inside `start:stop` and the other outside.
    """
    negated_eigenvalues, eigenvectors = torch.linalg.eigh(-ctx.saved_tensors[0])
    selection_mask = negated_eigenvalues.new_zeros(negated_eigenvalues.shape[-1])
    selection_mask[ctx.component_slice] = 1
    gaps = negated_eigenvalues[..., None, :] - negated_eigenvalues[..., None]
    is_distinct = gaps.abs() > EIGENVALUE_TOLERANCE * negated_eigenvalues.sum(-1).abs()[..., None, None]
    divided_differences = torch.where(is_distinct, (selection_mask[:, None] - selection_mask) / gaps, 0)
    return (
        eigenvectors @ (divided_differences * (eigenvectors.mH @ gradient @ eigenvectors)) @ eigenvectors.mH,
        None,
        None,
    )


compute_projector.register_fake(lambda gram, start, stop: torch.empty_like(gram))
compute_projector.register_autograd(_compute_gradient, setup_context=_save_context)


def reconstruct_components(matrices: Tensor, start: int, stop: int) -> Tensor:
    """Return the sum of each matrix's singular components `start:stop`, by descending singular value."""
    rows, columns = matrices.shape[-2:]
    if matrices.is_complex() and torch.compiler.is_exporting():
        # The real block matrix [[Re, -Im], [Im, Re]] has every singular value twice.
        real, imaginary = split_complex(matrices)
        block_matrices = torch.cat([torch.cat([real, -imaginary], -1), torch.cat([imaginary, real], -1)], -2)
        reconstruction = reconstruct_components(block_matrices, 2 * start, 2 * stop)[..., :columns]
        return torch.complex(reconstruction[..., :rows, :], reconstruction[..., rows:, :])
    # The Gram matrix squares the condition number, so compute it in double precision.
    matrices_64 = matrices.to(torch.complex128 if matrices.is_complex() else torch.float64)
    adjoint = matrices_64.mH if matrices_64.is_complex() else matrices_64.mT
    if rows <= columns:
        return (compute_projector(matrices_64 @ adjoint, start, stop) @ matrices_64).to(matrices.dtype)
    return (matrices_64 @ compute_projector(adjoint @ matrices_64, start, stop)).to(matrices.dtype)
