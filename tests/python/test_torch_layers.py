import copy
import io
import pickle

import numpy as np
import pytest
import scipy.fft
import scipy.linalg

import orthonet as on

torch = pytest.importorskip("torch")
from torch import nn  # noqa: E402
from torch.autograd import gradcheck, gradgradcheck  # noqa: E402
from torch.testing import assert_close  # noqa: E402

import orthonet.torch as ot  # noqa: E402

DOUBLE = {"dtype": torch.float64}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def signed_dct(size):
    dct = on.Transform.known("dct2", size)
    return on.Transform(dct.wiring, dct.weights, output_gains=(-1) ** np.arange(size))


LAYERS = {
    "rotation": lambda: ot.OrthogonalTransform(12, "random", **DOUBLE),
    "dct": lambda: ot.OrthogonalTransform.from_transform(signed_dct(8), **DOUBLE),
    "widening": lambda: ot.ButterflyLinear(5, 11, **DOUBLE),
    "narrowing": lambda: ot.ButterflyLinear(13, 3, bias=False, depth=7, **DOUBLE),
}


@pytest.fixture(params=LAYERS)
def layer(request):
    return LAYERS[request.param]()


def inputs_of(layer, *rows):
    return torch.randn(*rows, layer.to_transform().size, **DOUBLE, requires_grad=True)


def as_function(layer):
    names, values = zip(*layer.named_parameters(), strict=True)

    def call(x, *parameters):
        return torch.func.functional_call(layer, dict(zip(names, parameters, strict=True)), x)

    return call, [value.detach().clone().requires_grad_() for value in values]


def test_first_and_second_derivatives_match_finite_differences(layer):
    call, parameters = as_function(layer)
    arguments = (inputs_of(layer, 2, 3), *parameters)
    assert gradcheck(call, arguments)
    assert gradcheck(
        call, arguments, check_forward_ad=True, check_batched_grad=True, fast_mode=True
    )
    assert gradgradcheck(call, arguments, fast_mode=True)


def test_torch_func_agrees_with_the_kernels(layer):
    x = inputs_of(layer, 4)
    matrix = torch.from_numpy(layer.to_transform().to_dense())
    assert_close(torch.vmap(layer)(x), layer(x))
    assert_close(torch.func.jacrev(layer)(x[0]), matrix)
    assert_close(torch.func.jacfwd(layer)(x[0]), matrix)
    call, (angles, *rest) = as_function(layer)
    per_row = torch.func.grad(lambda a, row: call(row, a, *rest).sin().sum())
    (wanted,) = torch.autograd.grad(layer(x).sin().sum(), layer.angles)
    assert_close(torch.vmap(per_row, (None, 0))(angles, x).sum(0), wanted)


def test_copies_and_state_dicts_keep_the_layer(layer):
    x = inputs_of(layer, 3)
    with torch.no_grad():
        layer.angles += 0.3
    file = io.BytesIO()
    torch.save(layer.state_dict(), file)
    file.seek(0)
    if isinstance(layer, ot.OrthogonalTransform):
        fresh = ot.OrthogonalTransform(layer.size, **DOUBLE)
    else:
        fresh = copy.deepcopy(layer)
        fresh.reset_parameters()
    fresh.load_state_dict(torch.load(file))
    for other in (fresh, copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))):
        assert torch.equal(other(x), layer(x))


def test_it_runs_on_a_device_without_kernels(layer):
    x = inputs_of(layer, 3)
    shape = layer(x).shape
    y = layer.to("meta")(x.detach().to("meta"))
    y.sum().backward()
    assert (y.shape, y.device.type, layer.angles.grad.device.type) == (shape, "meta", "meta")


@pytest.mark.parametrize("size", [1, 2, 3, 12, 1000])
def test_a_rotation_stays_orthogonal_whatever_its_angles(size):
    layer = ot.OrthogonalTransform(size)
    x = torch.randn(17, size)
    assert torch.equal(layer(x), x)
    nn.init.normal_(layer.angles, std=100)
    optimizer = torch.optim.AdamW(layer.parameters(), lr=0.1, weight_decay=0.5)
    layer(x).sin().sum().backward()
    optimizer.step()
    q = layer.to_dense()
    assert_close(q @ q.T, torch.eye(size))
    assert_close(layer(x), x @ q.T)
    assert_close(layer.inverse(x), x @ q)
    assert layer(x[:0]).shape == (0, size)
    assert layer(x[0]).shape == (size,)


def test_a_random_start_spreads_and_follows_the_seed():
    first = ot.OrthogonalTransform(1000, "random")
    assert 1 / first.to_dense().pow(4).sum(0).mean() > 250
    assert not torch.equal(first.angles, ot.OrthogonalTransform(1000, "random").angles)
    torch.manual_seed(0)
    assert torch.equal(first.angles, ot.OrthogonalTransform(1000, "random").angles)


@pytest.mark.parametrize("name", sorted(set(on.Transform.known_names()) - {"dft"}))
def test_any_known_transform_is_a_start_and_the_inverse_trains(name):
    start = on.Transform.known(name, 16)
    layer = ot.OrthogonalTransform(16, start, **DOUBLE)
    x = inputs_of(layer, 3)
    assert_close(layer(x), torch.from_numpy(start(x.detach())))
    assert_close(torch.vmap(layer.inverse)(layer(x)), x)
    weights = torch.randn_like(x)
    by_inverse = torch.autograd.grad(layer.inverse(weights), layer.angles, x)
    assert_close(by_inverse, torch.autograd.grad(layer(x), layer.angles, weights))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_autocast_computes_in_float32_and_returns_the_inputs_type(dtype):
    for call in (ot.OrthogonalTransform(64, "random"), ot.ButterflyLinear(64, 9), ot.dct):
        x = torch.randn(5, 64).to(dtype).requires_grad_()
        with torch.autocast("cpu", dtype):
            y = call(x)
            assert call(x.float()).dtype == torch.float32
        assert torch.equal(y, call(x.float()).to(dtype))
        y.sum().backward()
        assert torch.equal(x.grad, torch.autograd.grad(call(x.float()).sum(), x)[0])


@pytest.mark.parametrize("sizes", [(784, 300), (100, 1000), (256, 256)])
def test_a_butterfly_layer_starts_like_a_linear_one(sizes):
    layer, x = ot.ButterflyLinear(*sizes), torch.randn(500, sizes[0])
    assert layer(x).std().item() == pytest.approx(nn.Linear(*sizes)(x).std().item(), rel=0.1)
    assert (layer.weight != 0).all()
    assert_close(layer(x), nn.functional.linear(x, layer.weight, layer.bias))


def test_from_linear_finds_a_fast_weight_and_reports_a_slow_one():
    linear, x = nn.Linear(32, 32), torch.randn(4, 32)
    poor = ot.ButterflyLinear.from_linear(linear)
    error = (poor.weight - linear.weight).norm() / linear.weight.norm()
    assert poor.report["error"] == pytest.approx(error.item(), rel=1e-4)
    assert not poor.report["fast_form"]
    linear.weight.data = torch.tensor(scipy.linalg.hadamard(32))[torch.randperm(32)] * torch.rand(
        32
    )
    restored = ot.ButterflyLinear(32, 32)
    restored.load_state_dict(ot.ButterflyLinear.from_linear(linear).state_dict())
    assert_close(restored(x), linear(x))


@pytest.mark.parametrize("dim", [0, 1, -1])
def test_fixed_transforms_match_scipy_along_any_dimension(dim):
    x = torch.randn(4, 8, 16, **DOUBLE).transpose(0, 1).requires_grad_()
    values = x.detach().numpy()
    size = x.shape[dim]
    hadamard = scipy.linalg.hadamard(size) / size**0.5
    cases = [
        (lambda x: ot.hadamard_transform(x, dim), np.apply_along_axis(hadamard.dot, dim, values))
    ]
    for k in (2, 3, 4):
        for ours, theirs in ((ot.dct, scipy.fft.dct), (ot.idct, scipy.fft.idct)):
            wanted = theirs(values, k, axis=dim, norm="ortho")
            cases.append((lambda x, f=ours, k=k: f(x, dim, type=k), wanted))
    for call, wanted in cases:
        assert_close(call(x), torch.from_numpy(wanted))
        assert_close(call(1j * x), torch.from_numpy(1j * wanted))
        assert_close(torch.func.jvp(call, (x,), (x,))[1], call(x))
        assert gradcheck(call, x, fast_mode=True)
        assert gradgradcheck(call, x, fast_mode=True)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ot.OrthogonalTransform(8)(torch.ones(2, 7)), ValueError, r"be 8.*\(2, 7\)"),
        (lambda: ot.ButterflyLinear(8, 4)(torch.ones(2, 1)), ValueError, r"be 8.*\(2, 1\)"),
        (lambda: ot.OrthogonalTransform(2)(torch.ones(2, dtype=int)), TypeError, "int64"),
        (lambda: ot.OrthogonalTransform(8, "dct"), ValueError, "init must be"),
        (lambda: ot.OrthogonalTransform(4, signed_dct(8)), ValueError, "4 real inputs"),
        (
            lambda: ot.OrthogonalTransform(8, on.Transform.known("fct2", 8)),
            ValueError,
            "orthogonal",
        ),
        (lambda: ot.dct(torch.ones(12)), ValueError, "8 or 16"),
        (lambda: ot.dct(torch.ones(8), type=1), ValueError, "2, 3 or 4"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
