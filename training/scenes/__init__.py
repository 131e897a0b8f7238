"""Random episodes of video with exact truth, composed from real and generated parts."""

from training.scenes.episode import Episode, compose_episode

__all__ = ["Episode", "compose_episode"]
