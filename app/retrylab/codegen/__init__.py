"""A policy as a file for an app or a load test."""

from retrylab.codegen.limitations import Limitation
from retrylab.codegen.targets import TARGETS, Export, Target, find_target, generate

__all__ = ["TARGETS", "Export", "Limitation", "Target", "find_target", "generate"]
