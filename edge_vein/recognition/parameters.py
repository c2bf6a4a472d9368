"""The limits that turn measures into evidence. Those that shape a match are in `matching/parameters.py`."""

# The shortlist
FEW = 2  # members, who are matched without one
FEWEST_CLOSE_LOOKS, CLOSE_LOOK_SHARE = 64, 0.02  # of the sketches, which are tried in every pose
STRANGERS_MATCHED = 3  # before a search gives up,
STRANGERS_SHARE = 1e-4  # and this share of the gallery more
MOST_ALIKE = 24  # further members who are matched if they are no strangers, as under a smear
PERHAPS_THE_SAME, SURELY_THE_SAME = 7, 12  # strengths run from about 3 for a stranger to 30 for the owner

# Enrolment
ODD_IMAGE_RATE = 1e-3  # the most chance that another finger's image has of passing for one of the rest

# Liveness. How far a probe may differ from a live capture of the same finger, as logarithms of ratios.
MOST_GRAIN, MOST_GRAIN_BESIDE_ONE = 0.11, 0.13  # several captures span more of how skin varies
MOST_RIPPLE, MOST_MOTTLING = 2.3, 0.32
COARSEST_GRAIN = {"finger": -0.02, "palm": 0.32, "dorsal": 0.32}  # a hand's region is more magnified
FAR_DARKER = 0.6  # beyond this, grain may be the camera's noise
MOST_SOFTENING = 0.28  # of the outline
MOST_FADING = 0.7  # of the texture inside. Wiping a smear off the window takes away up to 0.5.
BETWEEN_PEOPLE = 1.2  # these limits are so many times wider for other people's captures,
BETWEEN_FEW_PEOPLE = 1.2  # and this much more, divided by their number
BETWEEN_SENSORS = 1.6  # for captures from another door
FEWEST_PEOPLE, MOST_PEOPLE = 3, 32  # whose captures speak for the sensor

# The window
CHANCE_AGREEMENT = 0.08  # of two strangers' patterns, laid over each other on a clean sensor
STRENGTH_OF_AGREEMENT = 90  # more than marks have added to a strength, for each unit of agreement
LIVING_PLACEMENT = 4.0  # the least `window.placement` that marks have not reached
SAME_SHADING = 0.9  # a correlation
SLACK_OF_MARKS, SHADING_OF_STRANGERS = 0.1, 0.8  # nearly all have less
PLAIN_MARKS = 0.3  # an agreement that can explain any match
RECENT = 8  # presentations that the window is learnt from
