"""The measure, the solved head, fine-tuning and several ranks."""

import copy
import os
import subprocess
import sys

import numpy as np
import pytest

torch = pytest.importorskip("torch")
from torch import nn  # noqa: E402
from torch.testing import assert_close  # noqa: E402
from torch.utils.data import DataLoader, TensorDataset  # noqa: E402

import orthonet.torch as ot  # noqa: E402

FORMS = ["covariance", "correlation"]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", [(3, 4, 5), (4, 9)])
def test_the_measure_and_its_derivatives(form, shape):
    x = (torch.randn(shape, dtype=torch.float64) * torch.rand(shape[-1])).requires_grad_()
    k = (torch.cov if form == "covariance" else torch.corrcoef)(x.flatten(0, -2).T)
    assert_close(ot.orthogonality(x, form), k.diag().square().sum() / k.square().sum())
    assert torch.autograd.gradcheck(ot.orthogonality, (x, form), check_forward_ad=True)
    assert torch.autograd.gradgradcheck(ot.orthogonality, (x, form))


@pytest.mark.parametrize("form", FORMS)
def test_both_paths_take_degenerate_features_alike(form):
    some = torch.cat([torch.randn(7, 3), torch.full((7, 1), 0.1)], dim=1)
    for x in (some, 1e12 * some, 1e-12 * some, some[:1], torch.zeros(7, 4)):
        measure = ot.orthogonality(x := x.clone().requires_grad_(), form)
        gradient, value = torch.func.grad_and_value(ot.orthogonality)(x, form)
        assert_close(measure, value)
        assert_close(torch.autograd.grad(measure, x)[0] * x.max(), gradient * x.max())
    assert ot.orthogonality(torch.zeros(7, 4), form) == 0
    assert ot.orthogonality(some / 0, form).isnan()


def test_the_head_is_the_least_norm_solution():
    model = nn.Sequential(nn.Linear(4, 30), nn.Tanh(), nn.Dropout(), nn.Linear(30, 3)).double()
    x, labels = torch.randn(20, 4, dtype=torch.float64), torch.arange(20) % 3
    features = model[:2](x).detach().numpy()
    centred = features - features.mean(axis=0)
    for targets, aims in ((labels, np.eye(3)[labels]), (x[:, :3], x[:, :3].numpy())):
        batches = DataLoader(TensorDataset(x, targets), batch_size=7)
        wanted = torch.from_numpy(np.linalg.lstsq(centred, aims, rcond=1e-10)[0].T)
        for body in (model, model[:3]):
            nn.init.zeros_(model[3].weight)
            ot.solve_head(body, model[3], batches, ridge=0)
            assert_close(model[3].weight.data, wanted, atol=1e-5, rtol=1e-5)
            assert_close(
                model[3](torch.from_numpy(features)), torch.from_numpy(aims), atol=1e-5, rtol=0
            )
    assert model[2].training
    with pytest.raises(ValueError, match="label 5"):
        ot.solve_head(model, model[3], [(x, labels + 3)])


def test_fine_tuning_starts_as_the_identity_saves_angles_and_merges():
    model = nn.TransformerEncoderLayer(12, 2, 20, dropout=0, batch_first=True).eval()
    original, x = copy.deepcopy(model), torch.randn(2, 5, 12)
    targets = ["linear1", "linear2", "out_proj"]
    ot.adapt(model, targets)
    assert_close(model(x), original(x))

    trainable = [p for p in model.parameters() if p.requires_grad]
    model(x).sin().sum().backward()
    assert len(trainable) == 3
    assert all(p.grad.abs().max() > 0 for p in trainable)
    torch.optim.Adam(trainable, lr=0.1).step()
    tuned = model(x)
    assert not torch.allclose(tuned, original(x), atol=0.01)

    angles = ot.adapter_state_dict(model)
    assert sum(map(torch.numel, angles.values())) == sum(map(torch.numel, trainable))
    restored = ot.adapt(copy.deepcopy(original), targets)
    ot.load_adapter_state_dict(restored, angles)
    with torch.no_grad():  # Here the layer reads its children's weights instead of calling them.
        assert_close(restored(x), tuned)
    with pytest.raises(ValueError, match="linear2"):
        ot.load_adapter_state_dict(ot.adapt(copy.deepcopy(original), "linear1"), angles)

    ot.merge(model)
    assert_close(model(x), tuned)
    assert str(model) == str(original)


def test_merging_leaves_tied_weights_alone_and_bad_targets_change_nothing():
    model = nn.Sequential(nn.Embedding(9, 6), nn.Linear(6, 9))
    model[1].weight = model[0].weight
    with pytest.raises(ValueError, match="no module named 'head'"):
        ot.adapt(model, ["1", "head"])
    with pytest.raises(TypeError, match=r"0 is a.* Embedding"):
        ot.adapt(model, ["1", "0"])
    assert model[1].weight.requires_grad
    nn.init.normal_(ot.adapt(model, "1")[1].rotation.angles)
    tokens = torch.arange(9)
    tuned = model(tokens)
    assert_close(ot.merge(model)(tokens), tuned)


def gradients(model, x, form, group):
    model.zero_grad()
    features = model(x)
    (features.sin().mean() - ot.orthogonality(features, form, group=group)).backward()
    return [p.grad.clone() for p in model.parameters()]


def compare_a_rank_with_one_process():
    torch.manual_seed(0)
    model = nn.Sequential(
        ot.OrthogonalTransform(12, "random"), nn.Tanh(), ot.ButterflyLinear(12, 7)
    )
    x = torch.randn(2, 10, 12) + torch.randn(2, 1, 12)
    shared = nn.parallel.DistributedDataParallel(copy.deepcopy(model))
    for form in FORMS:
        ours = gradients(
            shared, x[torch.distributed.get_rank()], form, torch.distributed.group.WORLD
        )
        assert_close(ours, gradients(model, x, form, None), atol=1e-6, rtol=1e-4)
    print("agreed", flush=True)


def test_two_ranks_give_the_gradients_of_one_process():
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
    command = [*torchrun, "--local-addr=127.0.0.1", "--nproc-per-node=2", __file__]
    assert subprocess.check_output(command, text=True, timeout=300).count("agreed") == 2


if __name__ == "__main__":
    torch.distributed.init_process_group("gloo")
    compare_a_rank_with_one_process()
    torch.distributed.barrier()
    # PyTorch's teardown can deadlock: it joins gloo's worker, which is waiting for the GIL.
    os._exit(0)
