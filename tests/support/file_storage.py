"""In-memory cv2.FileStorage."""

import pytest

cv2 = pytest.importorskip("cv2")


def write_settings(subtractor, *name, suffix=".yml"):
    storage = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    subtractor.write(storage, *name)
    return storage.releaseAndGetString()


def open_storage(text):
    return cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
