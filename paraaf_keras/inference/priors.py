"""How likely each kind of cause is taken to be, as odds against its absence. The causes of a kind share its odds.

They are round numbers that weigh causes against each other. The rate of false alarms is set elsewhere, in `screen`.
"""

ELEMENT = 0.4
MEMBER = 0.06
ZONE = 0.06
RUN = 0.03
REMOVAL = 0.03  # of a member; as much again for a zone
BEARING = 0.15  # a support that is soft enough to show in the healthy modes
SUPPORT = 0.05  # any other
SEIZURE = 0.01
MASS = 0.05
MASS_REMOVAL = 0.01
GAIN = 0.05
SWAP = 0.01
MISIDENTIFIED = 0.02
STRAY = 0.5  # for a measured mode that is like none of the healthy ones, and stands where one is missing
WIDESPREAD = 0.002
NOISY_SENSOR = 0.02
NOISY_RECORD = 0.02
ROUGH = 0.1
UNIFORM = 0.02
UNEXPLAINED = 0.001
UNEVEN_FROST = 5.0  # where it may freeze, over the odds of the damage that it looks like

WIDESPREAD_LEVELS = (0.03, 0.06, 0.12)


def not_as_drawn(elements: int) -> float:
    """Takes the place of WIDESPREAD without a baseline.

    Among few elements, chance differences from the drawings often look like one damage, and only a strong prior keeps
    those false alarms under 5%. Among many, the modes tell the two apart.
    """
    return min(max(2500 / elements**2, 0.3), 100.0)
