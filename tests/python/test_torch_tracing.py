"""The operators under PyTorch's own checks, its compiler and its exporters."""

import subprocess
import sys

import pytest

import orthonet as on

torch = pytest.importorskip("torch")
from torch import nn  # noqa: E402
from torch.testing import assert_close  # noqa: E402

import orthonet.torch as ot  # noqa: E402

OPS = torch.ops.orthonet


class Everything(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.rotation = ot.OrthogonalTransform(6, "random")
        self.linear = ot.ButterflyLinear(6, 4)
        self.cosines = ot.OrthogonalTransform(4, on.Transform.known("dct2", 4))

    def forward(self, x):
        features = ot.dct(self.cosines.inverse(self.linear(self.rotation(x)).tanh()))
        return ot.hadamard_transform(features) * ot.orthogonality(features)


def code_and_angles():
    layer = ot.OrthogonalTransform(12, "random")
    return layer._network.code, layer.angles


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_operators_pass_opcheck(dtype):
    code, angles = code_and_angles()
    x = torch.randn(12, 3, 4).to(dtype).permute(1, 2, 0).requires_grad_()
    torch.library.opcheck(OPS.rotate, (x, angles, code, 12))
    torch.library.opcheck(OPS.known, (x, "dct2", 1))
    torch.library.opcheck(OPS.orthogonality, (x, "correlation"))
    for wants_x in (False, True):
        arguments = (x.detach(), x.detach(), angles.detach(), code, wants_x)
        torch.library.opcheck(OPS.rotate_backward, arguments)


def test_the_operators_have_vmap_rules():
    code, angles = code_and_angles()
    x, many = torch.randn(4, 3, 12), torch.randn(len(angles), 3)
    for call, arguments, dims in [
        (lambda x: OPS.rotate(x, angles, code, 12), [x], 1),
        (lambda a: OPS.rotate(x, a, code, 12), [many], 1),
        (lambda x, a: OPS.rotate(x, a, code, 12), [x, many], 1),
        (lambda x: OPS.known(x, "dct4", 0), [x], 1),
        (lambda x: OPS.orthogonality(x, "covariance")[0], [x], 1),
    ]:
        each = [call(*(argument.select(dims, i) for argument in arguments)) for i in range(3)]
        assert_close(torch.vmap(call, dims)(*arguments), torch.stack(each))


def test_it_compiles_as_one_graph_forward_and_backward():
    model, x = Everything(), torch.randn(9, 6)
    results = []
    for call in (model, torch.compile(model, fullgraph=True)):
        y = call(x)
        results.append((y, torch.autograd.grad(y.square().sum(), [*model.parameters()])))
    assert_close(*results)


def test_the_stages_compile_for_a_device_without_kernels():
    model = torch.compile(Everything().to("meta"), fullgraph=True, backend="eager")
    assert model(torch.empty(9, 6, device="meta")).shape == (9, 4)


def test_an_exported_program_runs_in_another_process(tmp_path):
    model, x = Everything(), torch.randn(20, 6)
    program = torch.export.export(model, (x[:9],), dynamic_shapes=[{0: torch.export.Dim("rows")}])
    assert "orthonet.rotate" in str(program.graph)
    torch.export.save(program, tmp_path / "model.pt2")
    torch.save((x, model(x)), tmp_path / "rows.pt")
    script = """import torch, orthonet.torch
x, y = torch.load("rows.pt")
torch.testing.assert_close(torch.export.load("model.pt2").module()(x), y)"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_onnxruntime_gives_the_same_outputs(tmp_path):
    import onnxruntime

    model, x = Everything().eval(), torch.randn(20, 6)
    rows = [{0: torch.export.Dim("rows")}]
    torch.onnx.export(model, (x[:9],), tmp_path / "model.onnx", dynamo=True, dynamic_shapes=rows)
    (y,) = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"x": x.numpy()})
    assert_close(torch.from_numpy(y), model(x))
    assert_close(torch.vmap(model.rotation)(x), model.rotation(x))  # No stand-in was kept.
