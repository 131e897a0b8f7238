# cython: boundscheck=False, wraparound=False
"""The binding of csrc/decomposition. It keeps no state, and otd.decomposition sizes every array.

A matrix arrives transposed, since rows in NumPy are columns in BLAS.
"""

from cython cimport floating


cdef extern from "decomposition/paper_stream.h" nogil:
    ctypedef struct otd_stream:
        int n, rank, ld, is_first
        double ridge, threshold, decay, unit
        void *basis
        void *sweep_state
        void *moments
        void *coefficients
        void *work
        int *rows

    enum:
        OTD_SAMPLE_INFINITE

    size_t OTD_SWEEP_STATE_SIZE(int ld, int rank)
    size_t OTD_STREAM_WORK(int n, int rank)
    int otd_stream_update_f32(const otd_stream *, const float *, float *, float *)
    int otd_stream_update_f64(const otd_stream *, const double *, double *, double *)
    int otd_stream_split_f32(const otd_stream *, const float *, float *, float *)
    int otd_stream_split_f64(const otd_stream *, const double *, double *, double *)


cdef extern from "decomposition/tracker.h" nogil:
    ctypedef struct otd_design:
        int n, rank
        const double *basis
        double *precomputed
        double *work

    ctypedef struct otd_fit:
        double *coefficients
        double *fit
        double *deviations

    ctypedef struct otd_subspace_tracker:
        int n
        void *columns
        const void *basis
        const int *sampled_columns
        otd_design design
        double *work
        double *known

    enum:
        OTD_CUTOFF
        OTD_COLUMN_ROWS

    size_t OTD_PRECOMPUTED_SIZE(int n, int rank)
    size_t OTD_REGRESSION_WORK(int n, int rank)
    size_t OTD_TRACKER_WORK(int sampled_count, int rank)
    void otd_prepare_design(const otd_design *)
    double otd_fit_sample(const otd_design *, const double *, otd_fit)
    double otd_fit_column(const otd_design *, const double *, double *, double, otd_fit, double *)
    double otd_track_sample_f32(
        const otd_subspace_tracker *, const float *, float *, float *, float *
    )
    double otd_track_sample_f64(
        const otd_subspace_tracker *, const double *, double *, double *, double *
    )


cdef extern from "decomposition/unfolding.h" nogil:
    ctypedef struct otd_unfolding:
        size_t outer
        int size, inner

    ctypedef struct otd_cutoff:
        double threshold, rejection_point

    ctypedef struct otd_column_scaling:
        size_t size, inner, first
        const void *scales
        double *sums

    enum:
        OTD_BLOCK_FIBRES

    void otd_accumulate_mode_f32(otd_unfolding, const float *, int, const float *, float *, float *)
    void otd_accumulate_mode_f64(
        otd_unfolding, const double *, int, const double *, double *, double *
    )
    void otd_add_mode_f32(
        otd_unfolding, const float *, int, const float *, const float *, float *, float *
    )
    void otd_add_mode_f64(
        otd_unfolding, const double *, int, const double *, const double *, double *, double *
    )
    void otd_remove_outliers_f32(
        int, const float *, otd_column_scaling, otd_cutoff, float *, float *
    )
    void otd_remove_outliers_f64(
        int, const double *, otd_column_scaling, otd_cutoff, double *, double *
    )
    void otd_split_f32(int, const float *, otd_column_scaling, otd_cutoff, float *, float *)
    void otd_split_f64(int, const double *, otd_column_scaling, otd_cutoff, double *, double *)


SAMPLE_INFINITE = OTD_SAMPLE_INFINITE
BLOCK_FIBRES = OTD_BLOCK_FIBRES
CUTOFF = OTD_CUTOFF
COLUMN_ROWS = OTD_COLUMN_ROWS


def get_sweep_state_size(int ld, int rank):
    return OTD_SWEEP_STATE_SIZE(ld, rank)


def get_stream_work_size(int n, int rank):
    return OTD_STREAM_WORK(n, rank)


def update_stream(
    floating[:, ::1] basis,
    floating[::1] sweep_state,
    floating[:, ::1] moments,
    floating[::1] coefficients,
    floating[::1] work,
    int[::1] rows,
    const floating[::1] sample,
    floating[::1] low_rank,
    floating[::1] sparse,
    double ridge,
    double threshold,
    double decay,
    double unit,
    bint is_first,
    bint learn,
):
    cdef otd_stream stream
    cdef int status
    stream.n, stream.rank, stream.ld = sample.shape[0], basis.shape[0], basis.shape[1]
    stream.ridge, stream.threshold, stream.decay, stream.unit = ridge, threshold, decay, unit
    stream.basis, stream.sweep_state, stream.moments = &basis[0, 0], &sweep_state[0], &moments[0, 0]
    stream.coefficients, stream.is_first = &coefficients[0], is_first
    stream.work, stream.rows = &work[0], &rows[0]
    with nogil:
        if floating is float:
            if learn:
                status = otd_stream_update_f32(&stream, &sample[0], &low_rank[0], &sparse[0])
            else:
                status = otd_stream_split_f32(&stream, &sample[0], &low_rank[0], &sparse[0])
        elif learn:
            status = otd_stream_update_f64(&stream, &sample[0], &low_rank[0], &sparse[0])
        else:
            status = otd_stream_split_f64(&stream, &sample[0], &low_rank[0], &sparse[0])
    return status


def get_design_work_size(int n, int rank):
    return OTD_PRECOMPUTED_SIZE(n, rank) + OTD_REGRESSION_WORK(n, rank)


cdef otd_design wrap_design(const double[:, ::1] basis, double[::1] design_work) noexcept nogil:
    cdef otd_design design
    design.rank, design.n = basis.shape[0], basis.shape[1]
    design.basis, design.precomputed = &basis[0, 0], &design_work[0]
    design.work = design.precomputed + OTD_PRECOMPUTED_SIZE(design.n, design.rank)
    return design


def prepare_design(const double[:, ::1] basis, double[::1] design_work):
    cdef otd_design design = wrap_design(basis, design_work)
    with nogil:
        otd_prepare_design(&design)


def fit_samples(
    const double[:, ::1] basis,
    double[::1] design_work,
    const double[:, ::1] samples,
    double[:, ::1] coefficients,
    double[:, ::1] fits,
    double[:, ::1] deviations,
    double[::1] misfits,
):
    cdef otd_design design = wrap_design(basis, design_work)
    cdef otd_fit fit
    cdef Py_ssize_t i
    with nogil:
        for i in range(samples.shape[0]):
            fit = otd_fit(&coefficients[i, 0], &fits[i, 0], &deviations[i, 0])
            misfits[i] = otd_fit_sample(&design, &samples[i, 0], fit)


def fit_columns(
    const double[:, ::1] basis,
    double[::1] design_work,
    const double[::1] signal_deviations,
    double[:, ::1] columns,
    double[:, ::1] coefficients,
    double[:, ::1] fits,
    double[:, ::1] deviations,
    double[::1] noises,
    double[::1] medians,
    double min_relative_noise,
):
    cdef otd_design design = wrap_design(basis, design_work)
    cdef otd_fit fit
    cdef Py_ssize_t i
    with nogil:
        for i in range(columns.shape[0]):
            fit = otd_fit(&coefficients[i, 0], &fits[i, 0], &deviations[i, 0])
            noises[i] = otd_fit_column(
                &design, &signal_deviations[0], &columns[i, 0], min_relative_noise, fit, &medians[i]
            )


def get_tracker_work_size(int sampled_count, int rank):
    return OTD_TRACKER_WORK(sampled_count, rank)


def track_sample(
    floating[:, ::1] columns,
    const floating[:, ::1] basis,
    const int[::1] sampled_columns,
    const double[:, ::1] sampled_basis,
    double[::1] design_work,
    double[::1] work,
    const floating[::1] sample,
    floating[::1] low_rank,
    floating[::1] sparse,
    floating[:, ::1] block,
    int row,
):
    """Write the cleaned sample to `block[row]`. If `row` is -1, update nothing."""
    cdef otd_subspace_tracker tracker
    cdef floating *cleaned = &block[row, 0] if row >= 0 else NULL
    cdef double misfit, known = 0
    tracker.n, tracker.columns, tracker.basis = sample.shape[0], &columns[0, 0], &basis[0, 0]
    tracker.sampled_columns, tracker.work, tracker.known = &sampled_columns[0], &work[0], &known
    tracker.design = wrap_design(sampled_basis, design_work)
    with nogil:
        if floating is float:
            misfit = otd_track_sample_f32(&tracker, &sample[0], &low_rank[0], &sparse[0], cleaned)
        else:
            misfit = otd_track_sample_f64(&tracker, &sample[0], &low_rank[0], &sparse[0], cleaned)
    return misfit, known


def accumulate_mode(
    const floating[:, :, ::1] tensor,
    const floating[:, ::1] basis,
    floating[:, ::1] products,
    floating[::1] work,
):
    cdef otd_unfolding mode = otd_unfolding(tensor.shape[0], tensor.shape[1], tensor.shape[2])
    cdef const floating *data = &tensor[0, 0, 0]
    cdef int rank = basis.shape[0]
    with nogil:
        if floating is float:
            otd_accumulate_mode_f32(mode, data, rank, &basis[0, 0], &products[0, 0], &work[0])
        else:
            otd_accumulate_mode_f64(mode, data, rank, &basis[0, 0], &products[0, 0], &work[0])


def add_mode(
    const floating[:, :, ::1] tensor,
    const floating[:, ::1] basis,
    const floating[:, ::1] weighted,
    floating[::1] low_rank,
    floating[::1] work,
):
    cdef otd_unfolding mode = otd_unfolding(tensor.shape[0], tensor.shape[1], tensor.shape[2])
    cdef const floating *data = &tensor[0, 0, 0]
    cdef floating *total = &low_rank[0]
    cdef int rank = weighted.shape[0]
    with nogil:
        if floating is float:
            otd_add_mode_f32(mode, data, rank, &basis[0, 0], &weighted[0, 0], total, &work[0])
        else:
            otd_add_mode_f64(mode, data, rank, &basis[0, 0], &weighted[0, 0], total, &work[0])


def remove_outliers(
    const floating[::1] data,
    floating[::1] low_rank,
    floating[::1] cleaned,
    size_t first,
    size_t inner,
    const floating[:, ::1] scales,
    otd_cutoff cutoff,
    double[:, ::1] sums,
):
    cdef otd_column_scaling columns = otd_column_scaling(
        scales.shape[1], inner, first, &scales[0, 0], &sums[0, 0]
    )
    with nogil:
        if floating is float:
            otd_remove_outliers_f32(
                data.shape[0], &data[0], columns, cutoff, &low_rank[0], &cleaned[0]
            )
        else:
            otd_remove_outliers_f64(
                data.shape[0], &data[0], columns, cutoff, &low_rank[0], &cleaned[0]
            )


def split_tensor(
    const floating[::1] data,
    floating[::1] low_rank,
    floating[::1] sparse,
    size_t first,
    size_t inner,
    const floating[:, ::1] scales,
    otd_cutoff cutoff,
):
    cdef otd_column_scaling columns = otd_column_scaling(
        scales.shape[1], inner, first, &scales[0, 0], NULL
    )
    with nogil:
        if floating is float:
            otd_split_f32(data.shape[0], &data[0], columns, cutoff, &low_rank[0], &sparse[0])
        else:
            otd_split_f64(data.shape[0], &data[0], columns, cutoff, &low_rank[0], &sparse[0])
