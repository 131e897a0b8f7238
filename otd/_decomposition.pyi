from typing import Any, Final

from numpy.typing import NDArray

SAMPLE_INFINITE: Final[int]
BLOCK_FIBRES: Final[int]
CUTOFF: Final[int]
COLUMN_ROWS: Final[int]

def get_sweep_state_size(ld: int, rank: int) -> int: ...
def get_stream_work_size(n: int, rank: int) -> int: ...
def update_stream(
    basis: NDArray[Any],
    sweep_state: NDArray[Any],
    moments: NDArray[Any],
    coefficients: NDArray[Any],
    work: NDArray[Any],
    rows: NDArray[Any],
    sample: NDArray[Any],
    low_rank: NDArray[Any],
    sparse: NDArray[Any],
    ridge: float,
    threshold: float,
    decay: float,
    unit: float,
    is_first: bool,
    learn: bool,
) -> int: ...
def get_design_work_size(n: int, rank: int) -> int: ...
def prepare_design(basis: NDArray[Any], design_work: NDArray[Any]) -> None: ...
def fit_samples(
    basis: NDArray[Any],
    design_work: NDArray[Any],
    samples: NDArray[Any],
    coefficients: NDArray[Any],
    fits: NDArray[Any],
    deviations: NDArray[Any],
    misfits: NDArray[Any],
) -> None: ...
def fit_columns(
    basis: NDArray[Any],
    design_work: NDArray[Any],
    signal_deviations: NDArray[Any],
    columns: NDArray[Any],
    coefficients: NDArray[Any],
    fits: NDArray[Any],
    deviations: NDArray[Any],
    noises: NDArray[Any],
    medians: NDArray[Any],
    min_relative_noise: float,
) -> None: ...
def get_tracker_work_size(sampled_count: int, rank: int) -> int: ...
def track_sample(
    columns: NDArray[Any],
    basis: NDArray[Any],
    sampled_columns: NDArray[Any],
    sampled_basis: NDArray[Any],
    design_work: NDArray[Any],
    work: NDArray[Any],
    sample: NDArray[Any],
    low_rank: NDArray[Any],
    sparse: NDArray[Any],
    block: NDArray[Any],
    row: int,
) -> tuple[float, float]: ...
def accumulate_mode(
    tensor: NDArray[Any], basis: NDArray[Any], products: NDArray[Any], work: NDArray[Any]
) -> None: ...
def add_mode(
    tensor: NDArray[Any],
    basis: NDArray[Any],
    weighted: NDArray[Any],
    low_rank: NDArray[Any],
    work: NDArray[Any],
) -> None: ...
def remove_outliers(
    data: NDArray[Any],
    low_rank: NDArray[Any],
    cleaned: NDArray[Any],
    first: int,
    inner: int,
    scales: NDArray[Any],
    cutoff: dict[str, float],
    sums: NDArray[Any],
) -> None: ...
def split_tensor(
    data: NDArray[Any],
    low_rank: NDArray[Any],
    sparse: NDArray[Any],
    first: int,
    inner: int,
    scales: NDArray[Any],
    cutoff: dict[str, float],
) -> None: ...
