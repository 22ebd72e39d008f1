"""PyTorch on the CUDA kernels: on a GPU if ORTHONET_TEST_GPU is set, and otherwise emulated."""

import copy
import os

import pytest

import orthonet as on
from orthonet import _core

torch = pytest.importorskip("torch")
from torch._subclasses.fake_tensor import FakeTensorMode  # noqa: E402
from torch.testing import assert_close  # noqa: E402

import orthonet.torch as ot  # noqa: E402
from orthonet.torch import _cuda, _fixed, _network, _routing  # noqa: E402

DEVICE = "cuda" if "ORTHONET_TEST_GPU" in os.environ else "cpu"
needs_gpu = pytest.mark.skipif(DEVICE != "cuda", reason="ORTHONET_TEST_GPU is not set")


@pytest.fixture
def calls(monkeypatch):
    """Opts in, and lists the kernels' calls. float64 keeps to the CPU's kernels, as a reference."""
    torch.manual_seed(0)
    monkeypatch.setattr(_cuda, "_enabled", True)
    for operator in (_network.rotate, _network.rotate_backward, _fixed.known):
        cpu, cuda = (operator._backend_fns[device] for device in ("cpu", "cuda"))

        def either(x, *rest, cpu=cpu, cuda=cuda):
            return (cpu if x.dtype == torch.float64 else cuda)(x, *rest)

        monkeypatch.setitem(operator._backend_fns, "cpu", either)
    made, run = [], _cuda._Plan.run
    monkeypatch.setattr(_cuda._Plan, "run", lambda *given: made.append(run(*given)))
    return made


def results(layer, x, y_gradient=None):
    x = x.detach().requires_grad_()
    y = layer(x)
    loss = y.sum() if y_gradient is None else (y * y_gradient.to(y)).sum()
    return [y, *torch.autograd.grad(loss, [x, *layer.parameters()])]


def assert_agree(actual, expected, tolerance=1e-5):
    for ours, exact in zip(actual, expected, strict=True):
        assert ours.shape == exact.shape
        assert (ours.cpu().double() - exact).norm() <= tolerance * exact.norm()


LAYERS = {
    "butterfly": lambda: ot.OrthogonalTransform(100, "random"),
    "dct": lambda: ot.OrthogonalTransform(64, on.Transform.known("dct2", 64)),
    "narrowing": lambda: ot.ButterflyLinear(70, 20),
    "widening": lambda: ot.ButterflyLinear(20, 70),
    "long": lambda: ot.OrthogonalTransform(16384, "random"),
    "no stages": lambda: ot.OrthogonalTransform(1),
}


@pytest.mark.parametrize("name", LAYERS)
def test_layers_agree_with_the_cpu(calls, name):
    layer = LAYERS[name]()
    x = torch.randn(3, 3, layer._network.num_inputs)
    y_gradient = torch.randn(3, 3, layer._network.num_outputs)
    expected = results(copy.deepcopy(layer).double(), x.double(), y_gradient)
    assert_agree(results(layer.to(DEVICE), x.to(DEVICE), y_gradient), expected)
    assert len(calls) == 2


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_is_only_the_storage(calls, dtype):
    layer = ot.OrthogonalTransform(100, "random")
    x = torch.randn(9, 100).to(dtype)
    expected = results(copy.deepcopy(layer).double(), x.double())
    actual = results(layer.to(DEVICE), x.to(DEVICE))
    assert [result.dtype for result in actual] == [dtype, dtype, torch.float32]
    assert_agree(actual[:2], expected[:2], torch.finfo(dtype).eps / 2)
    assert_agree(actual[2:], expected[2:])


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[:, 1:13],
        lambda x: x[::2, ::2],
        lambda x: x.T[:, :12],
        lambda x: x[0, :12],
        lambda x: x[0, :12].expand(5, 12),
        lambda x: x[:0, :12],
    ],
)
def test_any_view_is_taken(calls, view):
    layer, x = ot.OrthogonalTransform(12, "random"), torch.randn(24, 24)
    expected = results(copy.deepcopy(layer).double(), view(x.double()))
    assert_agree(results(layer.to(DEVICE), view(x.to(DEVICE))), expected)
    assert len(calls) == 2


def test_an_input_without_a_gradient_and_the_inverse(calls):
    layer, x = ot.OrthogonalTransform(40, "random").to(DEVICE), torch.randn(5, 40, device=DEVICE)
    assert_close(torch.autograd.grad(layer(x).sum(), layer.angles)[0], results(layer, x)[2])
    assert_close(layer.inverse(layer(x)), x)


@pytest.mark.parametrize("function", [ot.dct, ot.idct, ot.hadamard_transform])
@pytest.mark.parametrize("dim", [0, -1])
def test_fixed_transforms_agree_with_the_cpu(calls, function, dim):
    def both(x):
        y = function(x.requires_grad_(), dim)
        return y, *torch.autograd.grad(y.sin().sum(), x)

    x = torch.randn(32, 3, 128)
    expected = both(x.double())
    assert_agree(both(x.to(DEVICE)), expected)
    assert len(calls) == 2


def test_the_operators_pass_opcheck(calls):
    layer = ot.OrthogonalTransform(12, "random").to(DEVICE)
    x = torch.randn(3, 4, 12, device=DEVICE, requires_grad=True)
    torch.library.opcheck(torch.ops.orthonet.rotate, (x, layer.angles, layer._network.code, 12))
    torch.library.opcheck(torch.ops.orthonet.known, (x, "dct2", 1))


def test_the_kernels_are_used_only_after_opting_in(monkeypatch):
    with FakeTensorMode():
        single, double = (
            torch.empty(4, device="cuda", dtype=t) for t in (torch.float, torch.double)
        )
    assert not _routing.network_kernels_take(single)
    with pytest.raises(RuntimeError, match="use_cuda_kernels"):
        _cuda.Kernels(_core.Transform.known("dct2", 1, 4), single.device).forward(torch.ones(4))
    monkeypatch.setattr(_cuda, "_enabled", False)  # Restores it afterwards.
    monkeypatch.setattr(_core, "has_cuda_kernels", lambda: False)
    with pytest.raises(RuntimeError, match="no CUDA kernels"):
        ot.use_cuda_kernels()
    monkeypatch.setattr(_core, "has_cuda_kernels", lambda: True)
    ot.use_cuda_kernels()
    assert _routing.network_kernels_take(single)
    assert not _routing.network_kernels_take(double)
    assert not _routing.kernels_take(single)


@needs_gpu
def test_a_graph_captures_a_step_and_sees_new_angles(calls):
    layer = ot.OrthogonalTransform(1000, "random").cuda()
    x = torch.randn(37, 1000, device="cuda")
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        results(layer, x)
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = results(layer, x)
    with torch.no_grad():
        layer.angles.normal_()
        x.normal_()
    graph.replay()
    assert_agree(captured, results(copy.deepcopy(layer).cpu().double(), x.cpu().double()))


@pytest.mark.skipif(DEVICE != "cuda" or torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_the_kernels_run_on_the_tensors_device(calls):
    layer, x = ot.OrthogonalTransform(100, "random"), torch.randn(5, 100)
    expected = results(copy.deepcopy(layer).double(), x.double())
    assert_agree(results(layer.to("cuda:1"), x.to("cuda:1")), expected)
    assert torch.cuda.current_device() == 0
