"""The healthy state: which modes to expect under given conditions, and how they scatter."""

from paraaf_keras.inference.healthy.learning import learn_healthy_state
from paraaf_keras.inference.healthy.state import UNIFORM_LIMIT, HealthyState

__all__ = ["UNIFORM_LIMIT", "HealthyState", "learn_healthy_state"]
