"""The scorecard's variants of otd, and its peers."""

from functools import partial

import pytest

pytest.importorskip("cv2")

from bench.common.methods import Variant, score_peer
from bench.common.sequence_sets import compute_f_measure
from otd.evaluation.peers import create_peer
from otd.evaluation.scenes import Camera


def test_each_clip_gets_the_weights_that_exclude_it(tmp_path):
    for name in ("fold-0", "fold-1", "generated"):
        (tmp_path / f"{name}.bin").write_text(name)
    names = "cdnet/canoe", "cdnet/fall", None
    assert list(map(Variant(tmp_path).read_weights, names)) == [b"fold-0", b"fold-1", None]
    generated = Variant(tmp_path, uses_generated_weights=True)
    assert set(map(generated.read_weights, names)) == {b"generated"}
    assert set(map(Variant().read_weights, names)) == {None}


def test_replayed_masks_score_as_the_filtered_peer():
    clips = [Camera(seed=seed).render_clip(5, 10) for seed in range(2)]

    def score(create):
        return [compute_f_measure(create, clip) for clip in clips]

    results = score_peer("MOG2", score)
    assert len(set(map(tuple, results.values()))) == 3
    assert results == {name: score(partial(create_peer, name)) for name in results}
