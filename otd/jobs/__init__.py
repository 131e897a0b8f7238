"""Runs several sources with their outputs, as `otd detect` does."""

from otd.jobs.config import JobConfig, OutputConfig
from otd.jobs.runner import JobRunner

__all__ = ["JobConfig", "JobRunner", "OutputConfig"]
