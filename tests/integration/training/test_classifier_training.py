"""training/ on generated scenes: it learns, it resumes, and C computes what PyTorch does."""

import copy
from dataclasses import replace

import numpy as np
import pytest

import otd
from otd.evaluation.scenes import Camera

torch = pytest.importorskip("torch")

from training import layout, trainer  # noqa: E402
from training.export import format_source, pack_weights  # noqa: E402
from training.loss import compute_loss, compute_pixel_logits  # noqa: E402
from training.network import INT16_MAX, Network  # noqa: E402
from training.rollout import Capture, run_episodes  # noqa: E402

pytestmark = pytest.mark.slow

RECIPE = trainer.Recipe(rounds=3, episodes=30, steps=70, batch_size=6, uses_real_data=False)


def run_training(directory, recipe=RECIPE, workers=1):
    return trainer.train(recipe, None, directory, directory / "cache", workers)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    directory = tmp_path_factory.mktemp("training")
    weights, network = run_training(directory), Network()
    network.load_state_dict(torch.load(directory / "checkpoint.pt")["network"])
    network.enable_quantisation()
    return weights, network


def test_training_lowers_the_loss_on_other_episodes(trained):
    weights, network = trained
    samples = run_episodes(trainer.Dataset(), weights, [(99, n) for n in range(80)])
    batch = trainer.draw_batch(list(samples), 256, np.random.default_rng(0))
    inputs = batch["cell_features"], batch["frame_features"], batch["active"]
    assert compute_loss(network(*inputs), batch) < 0.85 * compute_loss(Network()(*inputs), batch)


def test_interrupted_training_on_more_workers_gives_the_same_weights(tmp_path, monkeypatch):
    recipe = replace(RECIPE, episodes=12, steps=4)

    def interrupt_last_round(step, step_count):
        if step > 2 * recipe.steps:
            raise KeyboardInterrupt
        return get_learning_rate(step, step_count)

    get_learning_rate = trainer.get_learning_rate
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(trainer, "get_learning_rate", interrupt_last_round)
        run_training(tmp_path, recipe)
    expected = run_training(tmp_path / "uninterrupted", recipe)
    assert run_training(tmp_path, recipe, workers=2) == expected


def test_exported_source_holds_the_weights(trained):
    values = format_source(trained[0], "command").split("{")[1].split("}")[0].split(",")[:-1]
    assert np.array(values, np.int16).tobytes() == trained[0]


def test_no_sum_can_leave_int16(trained):
    for layer in trained[1].get_layers():
        weights, bias, _ = layer.quantise()
        assert weights.abs().max() <= 127
        for sign in (1, -1):
            extremes = layout.MAX_ACTIVATION * (sign * weights).clamp(min=0).sum(1) + sign * bias
            assert extremes.max() <= INT16_MAX


@pytest.mark.parametrize("instruction_set", otd.instruction_sets())
@pytest.mark.parametrize("cell_shift", [2, 3, 4])
def test_c_computes_what_pytorch_does(trained, cell_shift, instruction_set):
    network, side = copy.deepcopy(trained[1]), 1 << cell_shift
    with torch.no_grad():  # the full and the foreground logit must leave pixels to decide
        network.head.matrix[layout.Output.FULL] = 0
        network.head.matrix[layout.Output.FOREGROUND, -1] += 1
    subtractor, camera = otd.BackgroundSubtractorOTD(), Camera((40 * side, 24 * side))
    subtractor._override(cell_shift=cell_shift)
    subtractor.setInstructionSet(instruction_set)
    subtractor.setShadowThreshold(0)
    for frame in camera.render_frames(20, 0):
        subtractor.apply(frame)
    subtractor._override(pack_weights(network))
    capture = Capture(*subtractor._capture(camera.render_square(50)))

    active = capture.cell_states > 0
    inputs = capture.cell_features, capture.frame_features, active
    outputs = network(
        *(torch.tensor(array[None], dtype=torch.float64) for array in inputs)
    ).detach()
    assert 0 < active.mean() < 1
    assert np.array_equal(
        (outputs[0].numpy() * layout.LOGIT_ONE).round()[active], capture.outputs[active]
    )

    y, x = np.nonzero((capture.outputs[..., 0] > 0).repeat(side, 0).repeat(side, 1))
    positions = (2 * (np.array([x, y]) % side) + 1 - side) * 128 // side
    pixels = torch.tensor(np.vstack([positions, capture.pixel_features[:, y, x]]).T[None])
    cells = torch.tensor(y // side * 40 + x // side)[None]
    logits = compute_pixel_logits(outputs, cells, pixels)[0, :, 0].numpy() * layout.LOGIT_ONE
    is_clear = np.abs(logits) > 3  # C rounds each of six products
    assert min((logits[is_clear] > 0).sum(), (logits[is_clear] < 0).sum()) > 0
    assert np.array_equal((capture.mask[y, x] == 255)[is_clear], logits[is_clear] > 0)
