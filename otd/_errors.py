"""TypeError and ValueError that `except cv2.error` catches too."""

from __future__ import annotations

import functools
import sys
from typing import Any, cast

_BAD_ARGUMENT = -5  # cv2.Error.StsBadArg


class RestartWarning(RuntimeWarning):
    """A frame of another size or type is about to restart the model."""


def get_opencv_attribute(name: str) -> Any:
    """An attribute of cv2 if the program has imported it, and otherwise None."""
    return getattr(sys.modules.get("cv2"), name, None)


def create_type_error(message: str) -> Exception:
    return _create_error(TypeError, message)


def create_value_error(message: str) -> Exception:
    return _create_error(ValueError, message)


def _create_error(base: Any, message: str) -> Exception:
    # `except` looks at real bases only, and cv2 may be imported after otd: so decide when raising.
    opencv_error = get_opencv_attribute("error")
    if not isinstance(opencv_error, type):
        return cast(Exception, base(message))
    error = _create_error_class(base, opencv_error)(message)
    vars(error).update(code=_BAD_ARGUMENT, err=message, msg=message)
    return error


@functools.cache
def _create_error_class(base: type[Exception], opencv_error: type) -> type[Exception]:
    def reduce(error: Exception) -> tuple[Any, ...]:
        return _create_error, (base, str(error))  # lets it leave a worker process

    return type(
        base.__name__, (base, opencv_error), {"__module__": "builtins", "__reduce__": reduce}
    )
