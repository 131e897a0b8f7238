"""MQTT topics, and the payloads of Home Assistant's MQTT discovery."""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Iterable

DISCOVERY_PREFIX = "homeassistant"


def to_identifier(name: str) -> str:
    """Discovery topics allow only letters, digits, _ and -. A checksum keeps names distinct."""
    identifier = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    checksum = zlib.crc32(name.encode(errors="backslashreplace"))
    return identifier if identifier == name else f"{identifier}_{checksum:08x}"


class CameraTopics:
    def __init__(self, prefix: str, camera: str) -> None:
        self._camera, self._base = camera, f"{prefix}/{to_identifier(camera)}"
        self._device_id = f"{to_identifier(prefix)}_{to_identifier(camera)}"
        self.messages, self.availability = f"{self._base}/events", f"{self._base}/availability"

    def get_state_topic(self, area: str | None, kind: str) -> str:
        """`area` is a zone's or line's name, or None for the camera. `kind`: motion or snapshot."""
        return "/".join([self._base, *(["zones", to_identifier(area)] if area else []), kind])

    def create_discovery_payloads(self, areas: Iterable[str | None]) -> dict[str, str]:
        """By topic: a motion sensor and an image for each area, on one device."""
        payloads = {}
        for area in areas:
            motion, snapshot = (self.get_state_topic(area, kind) for kind in ("motion", "snapshot"))
            entities = {
                ("binary_sensor", "motion"): {"device_class": "motion", "state_topic": motion},
                ("image", "snapshot"): {"content_type": "image/jpeg", "image_topic": snapshot},
            }
            for (component, kind), fields in entities.items():
                object_id = f"zone_{to_identifier(area)}_{kind}" if area else kind
                topic = f"{DISCOVERY_PREFIX}/{component}/{self._device_id}/{object_id}/config"
                entity = {
                    "name": f"{area} {kind}" if area else kind.capitalize(),
                    "unique_id": f"{self._device_id}_{object_id}",
                    "availability_topic": self.availability,
                    "device": {"identifiers": [self._device_id], "name": self._camera},
                    "origin": {"name": "otd"},
                }
                payloads[topic] = json.dumps(entity | fields)
        return payloads
