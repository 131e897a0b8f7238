"""The training loop. Workers run episodes while the network learns from earlier ones."""

from __future__ import annotations

import multiprocessing
from collections import deque
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from tqdm import tqdm

from training.data import Dataset, load_dataset
from training.export import pack_weights
from training.loss import compute_loss
from training.network import Network
from training.optimiser import Soap
from training.rollout import SAMPLE, run_episodes

EPISODES_PER_TASK = 10
PEAK_LEARNING_RATE = 0.006
WARM_UP_STEPS = 100
DECAY_FRACTION = 0.7  # of the steps, at the end, over which the learning rate falls to 0
QUANTISED_FRACTION = 0.1  # of the rounds, at the end
REPLAY_FRACTION = 0.5  # of the rounds so far, whose samples are replayed,
MAX_REPLAY_SAMPLES = 70_000  # up to about 4 GB
MAX_GRADIENT_NORM = 2


@dataclass(frozen=True)
class Recipe:
    """All that decides the weights."""

    seed: int = 0
    rounds: int = 150
    episodes: int = 140  # per round
    steps: int = 600  # per round
    batch_size: int = 12
    excluded_fold: int | None = None
    uses_real_data: bool = True
    initial_checkpoint: str | None = None  # of an earlier training, whose network is fine-tuned


_worker_dataset = Dataset()


def _start_worker(data: Path | None, cache_directory: Path, excluded_fold: int | None) -> None:
    global _worker_dataset
    cv2.setNumThreads(1)
    if data:
        _worker_dataset = load_dataset(data, cache_directory, excluded_fold)


def _run_task(weights: bytes, seeds: list[tuple[int, int, int]]) -> NDArray[Any]:
    return run_episodes(_worker_dataset, weights, seeds)


def get_learning_rate(step: int, step_count: int) -> float:
    decay = (1 - step / step_count) / DECAY_FRACTION
    return PEAK_LEARNING_RATE * min((step + 1) / WARM_UP_STEPS, 1, decay)


def draw_batch(samples: list[Any], size: int, rng: np.random.Generator) -> dict[str, Tensor]:
    batch = np.array([samples[index] for index in rng.integers(len(samples), size=size)], SAMPLE)
    return {name: torch.from_numpy(batch[name].astype(np.float32)) for name in SAMPLE.names or ()}


def train(
    recipe: Recipe, data: Path | None, output_directory: Path, cache_directory: Path, workers: int
) -> bytes:
    """Returns the packed weights. It resumes from a checkpoint of the same recipe, if there is one.

    The result depends neither on `workers` nor on interruptions.
    """
    torch.set_num_threads(1)
    torch.manual_seed(recipe.seed)
    network = Network()
    if recipe.initial_checkpoint:
        network.load_state_dict(torch.load(recipe.initial_checkpoint)["network"])
    optimiser = Soap(network.parameters())
    # The weights that run each round's episodes. They lag, so that both kinds of work overlap.
    policies = [pack_weights(network)] * 2
    checkpoint_path = output_directory / "checkpoint.pt"
    output_directory.mkdir(parents=True, exist_ok=True)
    if checkpoint_path.exists():
        checkpoint = torch.load(checkpoint_path)
        if checkpoint["recipe"] != asdict(recipe):
            raise SystemExit(f"{checkpoint_path} is of another recipe: {checkpoint['recipe']}")
        network.load_state_dict(checkpoint["network"])
        optimiser.state, policies = checkpoint["optimiser"], checkpoint["policies"]
    next_round = len(policies) - 2
    if data:
        load_dataset(data, cache_directory, recipe.excluded_fold)  # fills the cache

    def compute_batch_loss(batch: dict[str, Tensor]) -> Tensor:
        return compute_loss(
            network(batch["cell_features"], batch["frame_features"], batch["active"]), batch
        )

    def get_first_replayed_round(index: int) -> int:
        return int(index * (1 - REPLAY_FRACTION))

    arguments = data, cache_directory, recipe.excluded_fold
    with multiprocessing.get_context("spawn").Pool(workers, _start_worker, arguments) as pool:

        def start_round(index: int) -> Any:
            seeds = [(recipe.seed, index, n) for n in range(recipe.episodes)]
            starts = range(0, len(seeds), EPISODES_PER_TASK)
            return pool.starmap_async(
                _run_task, [(policies[index], seeds[n : n + EPISODES_PER_TASK]) for n in starts], 1
            )

        replay: deque[tuple[int, Any]] = deque(maxlen=MAX_REPLAY_SAMPLES)
        first_round = get_first_replayed_round(next_round)
        pending = start_round(first_round)
        for index in (
            progress := tqdm(range(first_round, recipe.rounds), "training", unit="round")
        ):
            replay.extend((index, sample) for samples in pending.get() for sample in samples)
            pending = start_round(index + 1) if index + 1 < recipe.rounds else None
            if index < next_round:  # after a restart, this only refills the replay buffer
                continue
            if index >= recipe.rounds - max(QUANTISED_FRACTION * recipe.rounds, 1):
                network.enable_quantisation()
            while replay[0][0] < get_first_replayed_round(index):
                replay.popleft()
            samples, total_loss = [sample for _, sample in replay], 0.0
            rng = np.random.default_rng([recipe.seed, index])
            for step in range(index * recipe.steps, (index + 1) * recipe.steps):
                loss = compute_batch_loss(draw_batch(samples, recipe.batch_size, rng))
                loss.backward()  # type: ignore[no-untyped-call]
                torch.nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
                optimiser.apply_step(step, get_learning_rate(step, recipe.rounds * recipe.steps))
                total_loss += loss.item()
            progress.set_postfix(loss=f"{total_loss / recipe.steps:.4f}", samples=len(samples))
            policies.append(pack_weights(network))
            state = {"network": network.state_dict(), "optimiser": optimiser.state}
            torch.save(
                {"recipe": asdict(recipe), "policies": policies, **state},
                output_directory / "checkpoint.tmp",
            )
            (output_directory / "checkpoint.tmp").replace(checkpoint_path)
            (output_directory / "weights.bin").write_bytes(policies[-1])
    return policies[-1]
