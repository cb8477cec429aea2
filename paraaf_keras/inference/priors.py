"""How likely each kind of cause is taken to be, as odds against its absence. The causes of a kind share its odds.

They are round numbers that weigh causes against each other. The rate of false alarms is set elsewhere, in `screen`.
"""

ELEMENT = 0.4
MEMBER = 0.06
ZONE = 0.06
RUN = 0.03
REMOVAL = 0.03  # of a member; as much again for a zone
SUPPORT = 0.05
SEIZURE = 0.01
MASS = 0.05
GAIN = 0.05
SWAP = 0.01
MISIDENTIFIED = 0.02
STRAY = 0.5  # for a measured mode that is like none of the healthy ones, and stands where one is missing
WIDESPREAD = 0.002
NOT_AS_DRAWN = 3.0  # takes the place of WIDESPREAD without a baseline
UNIFORM = 0.02
UNEXPLAINED = 0.001

WIDESPREAD_LEVELS = (0.03, 0.06, 0.12)
