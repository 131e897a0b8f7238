# cython: language_level=3, auto_pickle=False, freethreading_compatible=True
"""The binding of csrc/otd.h. Ordinary arrays go from here to C without running any Python."""

from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytes cimport PyBytes_AsString, PyBytes_FromStringAndSize
from cpython.object cimport PyTypeObject
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint64_t, uintptr_t

import sys
import warnings

import numpy as np

from otd import _arguments
from otd.box import Box
from otd._errors import RestartWarning, create_type_error, create_value_error
from otd._locks import create_fork_safe_lock
from otd.subtractor import _frames
from otd.subtractor.results import Object


cdef extern from "otd.h" nogil:
    enum:
        OTD_MAX_SIDE
        OTD_MAX_PIXELS
        OTD_MAX_CHANNELS
        OTD_MAX_RANK
        OTD_MAX_THREADS
        OTD_MAX_DOWNSCALE
        OTD_MAX_VIEWS
        OTD_MAX_OBJECTS
        OTD_HEADER_SIZE
    const float OTD_MIN_FRAME_RATE, OTD_MAX_FRAME_RATE

    ctypedef enum otd_status:
        OTD_OK
        OTD_ERROR_MEMORY
    ctypedef enum otd_isa:
        OTD_ISA_SCALAR
        OTD_ISA_COUNT
    ctypedef enum otd_depth:
        OTD_UINT8
        OTD_UINT16
        OTD_FLOAT32
    ctypedef enum otd_pixel_format:
        OTD_PACKED
        OTD_NV12
        OTD_I420

    ctypedef struct otd_image:
        void *data
        int width, height, channels
        otd_depth depth
        ptrdiff_t row_stride, pixel_stride, channel_stride
        void *chroma[2]
        ptrdiff_t chroma_stride
        int type_tag

    ctypedef struct otd_settings:
        int history, detect_shadows, shadow_value, hold_frames, mixtures, rank
        int downscale, max_views
        float var_threshold, shadow_threshold, background_ratio, var_init, var_min, var_max
        float var_threshold_gen, complexity_reduction
        otd_pixel_format pixel_format
        int threads, thread_limit
        otd_isa isa
        float frame_rate
        int reserved[13]

    ctypedef struct otd_object:
        int64_t id
        int x, y, width, height, area, age
        float centroid_x, centroid_y, velocity_x, velocity_y
        bint stopped, confirmed

    ctypedef struct otd_model

    const char *otd_status_text(otd_status)
    const char *otd_get_version()
    bint otd_isa_available(otd_isa)
    otd_isa otd_isa_best()
    const char *otd_isa_name(otd_isa)
    otd_image otd_image_of(void *, int, int, int, otd_depth, ptrdiff_t)
    otd_settings otd_default_settings()
    otd_status otd_create(const otd_settings *, otd_model **)
    void otd_free(otd_model *)
    otd_settings otd_get_settings(const otd_model *)
    otd_status otd_set_settings(otd_model *, const otd_settings *)
    size_t otd_memory_used(const otd_model *)
    otd_status otd_apply(
        otd_model *, const otd_image *, const otd_image *, double, const otd_image *
    )
    otd_status otd_detect(otd_model *, const otd_image *, const otd_image *, double)
    int otd_get_objects(const otd_model *, otd_object *, int)
    otd_status otd_get_labels(const otd_model *, int32_t *, ptrdiff_t)
    int otd_get_status(const otd_model *)
    void otd_get_camera_motion(const otd_model *, double *)
    otd_status otd_describe(const otd_model *, otd_image *)
    otd_status otd_get_background(otd_model *, const otd_image *)
    otd_status otd_set_background(otd_model *, const otd_image *)
    otd_status otd_set_roi(otd_model *, const otd_image *)
    void otd_clear(otd_model *)
    size_t otd_serialized_size(const otd_model *)
    otd_status otd_serialize(const otd_model *, void *, size_t)
    otd_status otd_peek_size(const void *, size_t, uint64_t *)
    otd_status otd_deserialize(const void *, size_t, otd_model **)


cdef extern from "api/training.h" nogil:
    enum:
        CELL_FEATURES
        COARSE_CHANNELS
        FINE_CHANNELS
        FRAME_FEATURES
        NETWORK_LEVELS
        OTD_OUTPUT_COUNT
        OTD_PIXEL_FEATURE_COUNT
        PIXELS_PER_CHUNK
        STEM_CHANNELS
        WEIGHT_COUNT
    ctypedef struct otd_overrides:
        const int16_t *weights
        int cell_shift, activates_all_tiles
    ctypedef struct otd_grid:
        int width, shift, columns, rows
    ctypedef struct otd_capture:
        uint8_t *cell_states
        uint8_t *cell_features
        uint8_t *frame_features
        int16_t *outputs
        int8_t *pixel_features
        double *view
    void otd_set_overrides(otd_model *, otd_overrides)
    otd_grid otd_get_grid(const otd_model *)
    otd_status otd_capture_frame(otd_model *, otd_image *, otd_image *, const otd_capture *)


cdef extern from "Python.h":
    enum: Py_tp_new
    void *PyType_GetSlot(PyTypeObject *, int)
    void PyObject_GC_UnTrack(void *)


cdef extern from "platform/blas_name.h":
    char *otd_blas_config()


VERSION = otd_get_version().decode()
HEADER_SIZE = OTD_HEADER_SIZE
MAX_DOWNSCALE = OTD_MAX_DOWNSCALE
MIN_FRAME_RATE, MAX_FRAME_RATE = OTD_MIN_FRAME_RATE, OTD_MAX_FRAME_RATE
MAX_VIEWS = OTD_MAX_VIEWS
MAX_RANK = OTD_MAX_RANK
MAX_THREADS = OTD_MAX_THREADS
PIXEL_FORMATS = {None: OTD_PACKED, "NV12": OTD_NV12, "I420": OTD_I420}
NETWORK_LAYOUT = {
    "cell_features": CELL_FEATURES,
    "frame_features": FRAME_FEATURES,
    "pixel_features": OTD_PIXEL_FEATURE_COUNT,
    "stem_channels": STEM_CHANNELS,
    "fine_channels": FINE_CHANNELS,
    "coarse_channels": COARSE_CHANNELS,
    "levels": NETWORK_LEVELS,
    "outputs": OTD_OUTPUT_COUNT,
}

cdef object ndarray = np.ndarray, new_array = np.empty, UINT8 = np.dtype(np.uint8)
cdef dict DEPTHS = {UINT8: OTD_UINT8, np.dtype("u2"): OTD_UINT16, np.dtype("f4"): OTD_FLOAT32}
cdef dict DTYPES = {depth: dtype for dtype, depth in DEPTHS.items()}
# A NamedTuple's own constructor runs Python code.
ctypedef object (*Constructor)(PyTypeObject *, object, void *)
cdef Constructor construct_tuple = <Constructor>PyType_GetSlot(<PyTypeObject *>tuple, Py_tp_new)
cdef dict loaded_modules = sys.modules

# Smaller frames gain nothing from threads, so they need not pay for asking OpenCV.
cdef int MIN_PIXELS_FOR_THREADS = 1 << 17


cdef int check(otd_status status) except -1:
    if status >= OTD_OK:
        return 0
    text = otd_status_text(status).decode()
    raise MemoryError(text) if status == OTD_ERROR_MEMORY else create_value_error(text)


cdef otd_settings merge_settings(otd_settings settings, dict changes) except *:
    cdef dict fields = settings
    return fields | changes


def instruction_set_codes():
    """The instruction sets that run here, by name, best first."""
    codes = [otd_isa_best(), *range(OTD_ISA_COUNT - 1, OTD_ISA_SCALAR - 1, -1)]
    return {otd_isa_name(code).decode(): code for code in codes if otd_isa_available(code)}


def blas_name():
    """The BLAS in use, with its version, such as "OpenBLAS 0.3.34"."""
    return " ".join(otd_blas_config().decode().split()[:2])


def get_claimed_size(bytes header):
    """The size of the saved model that begins with `header`."""
    cdef uint64_t size = 0
    check(otd_peek_size(PyBytes_AsString(header), len(header), &size))
    return size


# ---- Arrays as images ----

cdef struct View:
    otd_image image
    bint aligned, writable


cdef int view(array, View *out, bint yuv=False) except -1:
    """Points `out` at the pixels of an array, for as long as the caller holds that array."""
    cdef Py_buffer buffer
    cdef Py_ssize_t height, width, channels
    cdef otd_image *image = &out.image
    PyObject_GetBuffer(array, &buffer, PyBUF_STRIDES)
    try:
        channels = buffer.shape[2] if buffer.ndim == 3 else 1
        if not (2 <= buffer.ndim <= 3 and 1 <= channels <= OTD_MAX_CHANNELS):
            raise create_value_error(
                f"got an array of shape {array.shape}; an image is (height, width) or "
                f"(height, width, channels) with 1 to {OTD_MAX_CHANNELS} channels"
            )
        height, width = buffer.shape[0], buffer.shape[1]
        if yuv:
            if channels != 1 or height % 3 or width % 2 or array.dtype != UINT8:
                raise create_value_error(
                    f"got a {array.dtype} array of shape {array.shape}; an NV12 or I420 frame is "
                    "uint8 of shape (height * 3 // 2, width), with even height and width"
                )
            height = height // 3 * 2
        if max(width, height) > OTD_MAX_SIDE or width * height > OTD_MAX_PIXELS:
            raise create_value_error(
                f"got an image of {width}x{height}; the limit is {OTD_MAX_SIDE} pixels a side "
                f"and {OTD_MAX_PIXELS} in all"
            )
        image[0] = otd_image_of(buffer.buf, <int>width, <int>height, <int>channels, OTD_UINT8, 0)
        image.row_stride = buffer.strides[0]
        image.pixel_stride = buffer.strides[1]
        image.channel_stride = buffer.strides[2] if buffer.ndim == 3 else buffer.itemsize
        out.writable = not buffer.readonly
        out.aligned = not (buffer.itemsize - 1) & (
            <uintptr_t>image.data | image.row_stride | image.pixel_stride | image.channel_stride
        )
    finally:
        PyBuffer_Release(&buffer)
    return 0


cdef view_planes(tuple planes, otd_pixel_format pixel_format, otd_image *frame):
    """Describes (y, u, v) or (y, uv) to C, and returns the arrays that hold the pixels."""
    cdef View[3] seen
    cdef int p, count = 3 if pixel_format == OTD_I420 else 2
    cdef bint fits = len(planes) == count
    for p in range(count if fits else 0):
        plane = planes[p]
        fits = fits and type(plane) is ndarray and plane.dtype == UINT8
        if fits:
            view(plane, &seen[p])
            fits = seen[p].image.pixel_stride == seen[p].image.channels and (
                seen[p].image.channel_stride == 1
            )
    if not fits or (count == 3 and seen[1].image.row_stride != seen[2].image.row_stride):
        return view_planes(_frames.copy_planes(planes, count), pixel_format, frame)

    frame[0] = seen[0].image
    for p in range(1, count):
        frame.chroma[p - 1], frame.chroma_stride = seen[p].image.data, seen[p].image.row_stride
        if (
            frame.channels != 1
            or seen[p].image.height != (frame.height + 1) // 2
            or seen[p].image.width * seen[p].image.channels != (frame.width + 1) // 2 * (4 - count)
        ):
            raise create_value_error(
                f"got planes of shapes {[plane.shape for plane in planes]}; chroma has half the "
                "luma's height and width, rounded up"
            )
    return planes


cdef view_frame(array, otd_pixel_format pixel_format, otd_image *frame):
    """Describes a frame to C, and returns the array that holds its pixels: a copy if need be."""
    cdef View seen
    cdef bint yuv = pixel_format != OTD_PACKED
    if type(array) is tuple:
        return view_planes(array, pixel_format, frame)
    depth = DEPTHS.get(array.dtype)
    cdef int tag = _frames.get_type_tag(array.dtype) if depth is None else 0
    view(array, &seen, yuv)
    if depth is None or not seen.aligned or (yuv and seen.image.pixel_stride != 1):
        array = _frames.to_native(array)
        depth = DEPTHS[array.dtype]
        view(array, &seen, yuv)
    frame[0] = seen.image
    frame.depth = depth
    frame.type_tag = tag
    return array


cdef view_known(known, const otd_image *frame, View *out):
    """Describes knownForegroundMask to C, and returns the array that holds its pixels."""
    if type(known) is not ndarray:
        known = _frames.to_array(known, "knownForegroundMask")
    if known.dtype != UINT8:
        raise create_type_error(f"knownForegroundMask must be uint8, not {known.dtype}")
    shape = (frame.height, frame.width)
    if known.shape != shape and known.shape != shape + (1,):
        raise create_value_error(f"knownForegroundMask must have shape {shape}, not {known.shape}")
    view(known, out)
    return known


cdef bint view_reusable_mask(mask, const otd_image *frame, View *out) except -1:
    """Whether C can write the frame's mask straight into `mask`, which `out` then describes."""
    if type(mask) is not ndarray or mask.dtype != UINT8:
        return False
    if mask.shape != (frame.height, frame.width):
        return False
    view(mask, out)
    return out.writable and out.image.pixel_stride == 1 and out.image.row_stride >= frame.width


cdef (uintptr_t, uintptr_t) get_extent(const otd_image *image, int rows) noexcept:
    """The addresses of the first and last element."""
    cdef ptrdiff_t[3] spans = [
        (rows - 1) * image.row_stride,
        (image.width - 1) * image.pixel_stride,
        (image.channels - 1) * image.channel_stride,
    ]
    cdef ptrdiff_t span, before = 0, after = 0
    for span in spans:
        before += min(span, 0)
        after += max(span, 0)
    return <uintptr_t>image.data + before, <uintptr_t>image.data + after


cdef bint overlaps(const otd_image *mask, const otd_image *source, int source_rows) noexcept:
    first, last = get_extent(mask, mask.height)
    source_first, source_last = get_extent(source, source_rows)
    return first < source_last + sizeof(float) and source_first <= last


cdef int count_array_rows(const otd_image *frame, otd_pixel_format pixel_format) noexcept:
    return frame.height if pixel_format == OTD_PACKED else frame.height + (frame.height + 1) // 2


cdef tuple get_array_shape(const otd_image *frame, otd_pixel_format pixel_format):
    shape = (count_array_rows(frame, pixel_format), frame.width)
    return shape if frame.channels == 1 else shape + (frame.channels,)


cdef get_array_dtype(const otd_image *frame):
    return _frames.get_tagged_type(frame.type_tag, DTYPES[frame.depth])


cdef bint has_same_format(const otd_image *a, const otd_image *b) noexcept:
    return (
        a.width == b.width and a.height == b.height and a.channels == b.channels
        and a.depth == b.depth and a.type_tag == b.type_tag
    )


# ---- The two call forms of apply ----

def _first_form(image, fgmask=None, learningRate=-1.0):
    return image, None, fgmask, learningRate


def _second_form(image, knownForegroundMask, fgmask=None, learningRate=-1.0):
    return image, knownForegroundMask, fgmask, learningRate


cdef tuple bind_apply(tuple args, dict keywords):
    """(image, knownForegroundMask, fgmask, learningRate), from the first form that fits."""
    cdef bint second = (
        len(args) == 4
        or "knownForegroundMask" in keywords
        or (len(args) == 2 and "fgmask" in keywords)
        or (len(args) == 3 and ("learningRate" in keywords or is_image(args[2])))
    )
    try:
        return (_second_form if second else _first_form)(*args, **keywords)
    except TypeError:
        raise create_type_error(
            f"apply() got {len(args)} positional arguments and the keywords {list(keywords)}; it "
            "takes (image, fgmask=None, learningRate=-1) or "
            "(image, knownForegroundMask, fgmask=None, learningRate=-1)"
        ) from None


cdef bint is_plain_number(value):
    return isinstance(value, float) or type(value) is int


cdef bint is_image(value) except -1:
    if value is None or is_plain_number(value):
        return False
    return value.ndim > 0 if isinstance(value, ndarray) else _frames.is_umat(value)


cdef double parse_learning_rate(value) except? -1:
    if value is None:
        return -1
    return value if is_plain_number(value) else _arguments.to_float("learningRate", value)


cdef int get_thread_limit(const otd_image *frame) except -1:
    if frame.width * frame.height < MIN_PIXELS_FOR_THREADS:
        return 1
    opencv_threads = getattr(loaded_modules.get("cv2"), "getNumThreads", None)
    return 0 if opencv_threads is None else max(opencv_threads(), 1)


# ---- Objects ----

cdef inline untrack(value):
    """A tuple of numbers is in no reference cycle, so the garbage collector need not visit it."""
    PyObject_GC_UnTrack(<void *>value)
    return value


cdef inline create_named_tuple(cls, tuple fields):
    return untrack(construct_tuple(<PyTypeObject *>cls, (fields,), NULL))


cdef convert_object(const otd_object *o):
    box = create_named_tuple(Box, (o.x, o.y, o.width, o.height))
    centroid = untrack((o.centroid_x, o.centroid_y))
    velocity = untrack((o.velocity_x, o.velocity_y))
    return create_named_tuple(Object, (o.id, box, o.area, centroid, velocity, o.age, o.stopped))


# ---- The model ----

cdef uintptr_t get_address(array) except 0:
    return array.__array_interface__["data"][0]


cdef class Model:
    """Owns an otd_model, and the lock that every use of it holds."""

    cdef otd_model *model
    cdef otd_pixel_format pixel_format
    cdef object lock
    cdef bytes weights

    def __cinit__(self):
        self.lock = create_fork_safe_lock()
        check(otd_create(NULL, &self.model))

    def __dealloc__(self):
        otd_free(self.model)

    cdef adopt(self, otd_model *model):
        with self.lock.inner:
            self.model, model = model, self.model
            self.pixel_format = otd_get_settings(self.model).pixel_format
        otd_free(model)

    def _create(self, dict changes):
        """Creates a new model with the default settings, overridden by `changes`."""
        cdef otd_settings settings = merge_settings(otd_default_settings(), changes)
        cdef otd_model *model = NULL
        check(otd_create(&settings, &model))
        self.adopt(model)

    def _fields(self):
        with self.lock.inner:
            return otd_get_settings(self.model)

    def _configure(self, dict changes):
        cdef otd_settings settings
        with self.lock.inner:
            settings = merge_settings(otd_get_settings(self.model), changes)
            check(otd_set_settings(self.model, &settings))

    def apply(self, *args, **keywords):
        """Returns the frame's foreground mask, and learns from the frame.

        apply(image, fgmask=None, learningRate=-1)
        apply(image, knownForegroundMask, fgmask=None, learningRate=-1)

        image: (height, width) or (height, width, 1 to 4), of any strides, or a cv2.UMat. None or
            an empty array returns None. Another size or type than before restarts the model.
        knownForegroundMask: uint8 (height, width). Nonzero pixels are 255 and are not learnt.
        fgmask: filled and returned if it is uint8 (height, width).
        learningRate: negative is automatic, 0 leaves the model as it is, 1 restarts it.

        The mask is uint8: 0 for background, the shadow value for shadows, 255 for objects.
        """
        if len(args) == 1 and not keywords:
            return self.subtract(args[0], None, None, -1)
        image, known, fgmask, rate = bind_apply(args, keywords)
        # Scripts often pass the rate where fgmask belongs, and MOG2 lets them.
        fgmask = None if is_plain_number(fgmask) else fgmask
        return self.subtract(image, known, fgmask, parse_learning_rate(rate))

    def detect(self, image, knownForegroundMask=None, learningRate=-1.0):
        """Returns the frame's objects, oldest first, and learns from it exactly as `apply` does.

        It paints no mask. None or an empty array has no objects.
        """
        cdef otd_image frame
        cdef View known_view
        cdef double rate = parse_learning_rate(learningRate)
        image, known = self.get_pixels(image), knownForegroundMask
        if image is None:
            return []
        image = view_frame(image, self.pixel_format, &frame)
        if known is not None:
            known = view_known(known, &frame, &known_view)
        return self.run(&frame, NULL if known is None else &known_view.image, rate, NULL)

    def getObjects(self, *, bint confirmedOnly=False):
        """The objects of the last frame that `apply` or `detect` was given, oldest first.

        confirmedOnly: leaves out those that have not yet persisted, such as raindrops.
        """
        with self.lock.inner:
            return self.list_objects(confirmedOnly)

    cdef list list_objects(self, bint confirmed_only):
        cdef otd_object[OTD_MAX_OBJECTS] objects
        cdef int n, count = otd_get_objects(self.model, objects, OTD_MAX_OBJECTS)
        return [
            convert_object(&objects[n])
            for n in range(count)
            if objects[n].confirmed or not confirmed_only
        ]

    def getLabelImage(self):
        """Each pixel's object id in the last frame, or 0, as int32; None before the first frame."""
        cdef otd_image learnt
        cdef int32_t *pixels
        cdef otd_status status
        with self.lock.inner:
            if otd_describe(self.model, &learnt) < 0:
                return None
            labels = new_array((learnt.height, learnt.width), np.int32)
            pixels = <int32_t *>get_address(labels)
            with nogil:
                status = otd_get_labels(self.model, pixels, 0)
            check(status)
        return labels

    def _status(self):
        with self.lock.inner:
            return otd_get_status(self.model)

    def _camera_motion(self):
        cdef double[9] matrix
        with self.lock.inner:
            otd_get_camera_motion(self.model, matrix)
        return matrix

    cdef get_pixels(self, image):
        """A plain array or a tuple of planes; None if there is no frame."""
        if type(image) is not ndarray:
            if image is None:
                return None
            if self.pixel_format != OTD_PACKED and isinstance(image, (tuple, list)):
                return tuple(image)
            image = _frames.to_array(image, "image")
        return image if image.size else None

    cdef subtract(self, image, known, fgmask, double rate):
        cdef otd_image frame
        cdef View known_view, mask_view
        cdef bint as_umat = type(image) not in (ndarray, tuple) and _frames.is_umat(image)
        image = self.get_pixels(image)
        if image is None:
            return None
        image = view_frame(image, self.pixel_format, &frame)
        if known is not None:
            known = view_known(known, &frame, &known_view)

        cdef bint writes_directly = (
            not as_umat
            and view_reusable_mask(fgmask, &frame, &mask_view)
            and type(image) is ndarray
            and not overlaps(&mask_view.image, &frame, count_array_rows(&frame, self.pixel_format))
            and (known is None or not overlaps(&mask_view.image, &known_view.image, frame.height))
        )
        if writes_directly:
            mask, fgmask = fgmask, None
        else:
            mask = new_array((frame.height, frame.width), UINT8)
            view(mask, &mask_view)
            if fgmask is not None:
                fgmask = _frames.validate_output(fgmask, "fgmask", mask.shape, UINT8)

        self.run(&frame, NULL if known is None else &known_view.image, rate, &mask_view.image)
        if as_umat or fgmask is not None:
            return _frames.write_output(mask, fgmask, as_umat)
        return mask

    cdef run(self, otd_image *frame, const otd_image *known, double rate, const otd_image *mask):
        """Without a mask, returns the objects."""
        cdef otd_image learnt
        cdef otd_settings settings
        cdef otd_status status
        cdef int limit = get_thread_limit(frame)
        cdef bint announced = False
        while True:
            with self.lock.inner:
                if (
                    announced
                    or otd_describe(self.model, &learnt) < 0
                    or has_same_format(&learnt, frame)
                ):
                    settings = otd_get_settings(self.model)
                    if settings.thread_limit != limit:
                        settings.thread_limit = limit
                        check(otd_set_settings(self.model, &settings))
                    with nogil:
                        if mask:
                            status = otd_apply(self.model, frame, known, rate, mask)
                        else:
                            status = otd_detect(self.model, frame, known, rate)
                    check(status)
                    return None if mask else self.list_objects(False)
            given, expected = self.describe_format(frame), self.describe_format(&learnt)
            if given == expected:
                frame.type_tag = learnt.type_tag  # one that a C program chose
                continue
            change = f"got a frame of {given} for a model of {expected}"
            if rate == 0:
                raise create_value_error(f"{change}, and learningRate=0 forbids restarting it")
            # Before the restart, since a warning may be an error; unlocked, since it runs Python.
            warnings.warn(f"{change}: restarting", RestartWarning)
            announced = True

    cdef describe_format(self, const otd_image *frame):
        return f"{get_array_dtype(frame)} {get_array_shape(frame, self.pixel_format)}"

    def _background(self, output):
        """The background as C keeps it, in `output` if C can write there, and the frames' dtype."""
        cdef otd_image learnt, background
        cdef otd_status status
        with self.lock.inner:
            if otd_describe(self.model, &learnt) < 0:
                return None
            shape, dtype = get_array_shape(&learnt, self.pixel_format), DTYPES[learnt.depth]
            if self.pixel_format != OTD_PACKED and (learnt.width | learnt.height) % 2:
                output = _frames.allocate_planes(learnt.height, learnt.width, 1 + self.pixel_format)
            elif not (
                type(output) is ndarray
                and not learnt.type_tag
                and (output.shape, output.dtype) == (shape, dtype)
                and output.flags.carray
            ):
                output = new_array(shape, dtype)
            view_frame(output, self.pixel_format, &background)
            background.type_tag = learnt.type_tag
            with nogil:
                status = otd_get_background(self.model, &background)
            check(status)
        return output, get_array_dtype(&learnt)

    def _set_background(self, still):
        cdef otd_image frame
        cdef otd_status status
        still = self.get_pixels(still)
        if still is None:
            raise create_value_error("still must have pixels")
        still = view_frame(still, self.pixel_format, &frame)
        with self.lock.inner:
            with nogil:
                status = otd_set_background(self.model, &frame)
            check(status)

    def _set_roi(self, mask):
        cdef View roi
        cdef const otd_image *region = NULL
        cdef otd_status status
        if mask is not None:
            _frames.get_type_tag(mask.dtype)  # rejects an invalid image before any copy,
            view(mask, &roi)  # and so does this
            mask = _frames.to_roi_mask(mask)
            view(mask, &roi)
            region = &roi.image
        with self.lock.inner:
            with nogil:
                status = otd_set_roi(self.model, region)
            check(status)

    def _describe(self):
        """(shape, dtype, bytes of the model) for the frames learnt, or None before the first."""
        cdef otd_image learnt
        with self.lock.inner:
            if otd_describe(self.model, &learnt) < 0:
                return None
            size = otd_memory_used(self.model)
        return get_array_shape(&learnt, self.pixel_format), get_array_dtype(&learnt), size

    def clear(self):
        """Clears the learnt state. The settings and the region of interest are kept."""
        with self.lock.inner:
            otd_clear(self.model)

    def _override(self, bytes weights=None, int cell_shift=0, bint activates_all_tiles=False):
        """For training and ablations: otd_overrides in csrc/api/training.h."""
        cdef otd_overrides overrides = otd_overrides(NULL, cell_shift, activates_all_tiles)
        if cell_shift not in (0, 2, 3, 4):
            raise create_value_error(f"cell_shift must be 0, 2, 3 or 4, not {cell_shift}")
        if weights is not None:
            if len(weights) != 2 * WEIGHT_COUNT:
                raise create_value_error(
                    f"weights must be {2 * WEIGHT_COUNT} bytes, not {len(weights)}"
                )
            overrides.weights = <const int16_t *>PyBytes_AsString(weights)
        with self.lock.inner:
            self.weights = weights
            otd_set_overrides(self.model, overrides)

    def _capture(self, image):
        """For training: the arrays of otd_capture in csrc/api/training.h, and then the mask."""
        cdef otd_image frame, learnt
        cdef View mask
        cdef otd_grid grid
        cdef otd_capture capture
        image = view_frame(image, self.pixel_format, &frame)
        with self.lock.inner:
            check(otd_describe(self.model, &learnt))
            grid = otd_get_grid(self.model)
            cells = grid.rows, grid.columns
            pixels = grid.rows << grid.shift, grid.width + -grid.width % PIXELS_PER_CHUNK
            arrays = (
                np.zeros(cells, UINT8),
                np.zeros((*cells, CELL_FEATURES), UINT8),
                np.zeros(FRAME_FEATURES, UINT8),
                np.zeros((*cells, OTD_OUTPUT_COUNT), np.int16),
                np.zeros((OTD_PIXEL_FEATURE_COUNT, *pixels), np.int8),
                np.zeros((3, 3)),
                np.zeros((frame.height, frame.width), UINT8),
            )
            capture.cell_states = <uint8_t *>get_address(arrays[0])
            capture.cell_features = <uint8_t *>get_address(arrays[1])
            capture.frame_features = <uint8_t *>get_address(arrays[2])
            capture.outputs = <int16_t *>get_address(arrays[3])
            capture.pixel_features = <int8_t *>get_address(arrays[4])
            capture.view = <double *>get_address(arrays[5])
            view(arrays[6], &mask)
            check(otd_capture_frame(self.model, &frame, &mask.image, &capture))
        return arrays

    def _serialize(self):
        cdef size_t size
        cdef char *start
        cdef otd_status status
        with self.lock.inner:
            size = otd_serialized_size(self.model)
            saved = PyBytes_FromStringAndSize(NULL, size)
            start = PyBytes_AsString(saved)
            with nogil:
                status = otd_serialize(self.model, start, size)
            check(status)
        return saved

    def _deserialize(self, bytes saved):
        cdef const char *start = PyBytes_AsString(saved)
        cdef size_t size = len(saved)
        cdef otd_model *model = NULL
        cdef otd_status status
        with nogil:
            status = otd_deserialize(start, size, &model)
        check(status)
        self.adopt(model)
