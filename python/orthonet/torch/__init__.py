"""PyTorch layers, transforms and the orthogonality loss, on the C++ kernels.

CPU tensors go through custom operators. Other devices, second derivatives, `torch.func` and ONNX
get the same results stage by stage, in PyTorch's own operations. `use_cuda_kernels` opts in to
fused kernels for CUDA tensors.
"""

from ._adapt import AdaptedLinear, adapt, adapter_state_dict, load_adapter_state_dict, merge
from ._cuda import use_cuda_kernels
from ._fixed import dct, hadamard_transform, idct
from ._head import solve_head
from ._layers import ButterflyLinear, OrthogonalTransform
from ._measure import orthogonality

__all__ = [
    "AdaptedLinear",
    "ButterflyLinear",
    "OrthogonalTransform",
    "adapt",
    "adapter_state_dict",
    "dct",
    "hadamard_transform",
    "idct",
    "load_adapter_state_dict",
    "merge",
    "orthogonality",
    "solve_head",
    "use_cuda_kernels",
]
