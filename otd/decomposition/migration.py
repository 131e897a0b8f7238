"""Loads the streams that earlier releases pickled."""

from __future__ import annotations

from typing import Any

# From the attribute names of 0.1 and 0.2.
RENAMED_ATTRIBUTES = {
    "_subspace": "_model",
    "backlog": "sweep_state",
    "untouched": "is_first",
    "room": "work",
    "_most": "_max_rank",
    "_keep": "_decay",
    "_chosen": "_sampled_columns",
    "_known": "_known_count",
    "_known_share": "_known_fraction",
    "_learnt": "_effective_samples",
    "_inverse_samples": "_squared_weight_sum",
    "_unseen": "_has_empty_columns",
}


def migrate_state(state: dict[str, Any]) -> dict[str, Any]:
    return {RENAMED_ATTRIBUTES.get(name, name): value for name, value in state.items()}


class Migratable:
    """Base of the classes in a pickled stream. Pickles also name their modules and classes."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(migrate_state(state))
