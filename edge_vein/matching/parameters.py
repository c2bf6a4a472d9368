"""Every constant that shapes a match strength. A change to one needs a new `bundle.MATCHER`."""

# From descriptors to bits
SHARED_ALONG = 0.8  # how much of what neighbours along a finger or hand share is taken out
SHARED_CELLS = 15  # how far those neighbours reach
WHITENING_FLOOR = 0.05  # of the mean variance, so that a channel of noise is not raised without limit
TRUSTED_ABOVE = 0.4  # whitened descriptors have unit variance; weaker ones flip with noise

# From agreeing bits to a strength
DOUBT_BITS = 1000  # counted as compared but not agreeing, so that a sliver of overlap cannot look significant
LEAST_REDUNDANCY = 1.15  # no credit for a finer pattern than this: strangers' palms share creases
USUAL_SYMMETRY = 0.2  # of a finger's two sides. Nine in ten have under 0.25, and the average of many 0.45.

# Fingers are searched strip by strip. Costs are in agreeing bits.
FINGER_REACH = (8, 13)  # cells across and along: a roll of 55 degrees, or a third of a finger's length
SLIP_ACROSS, SLIP_ALONG = 30, 45  # to sit one cell from the neighbouring strip
SPREAD = 30  # to sit one cell from the strip's other half
DRIFTS = (0.0, 0.5, -0.5)  # cells a strip: a finger that lifts or tips looks longer or shorter

# Hands are searched block by block.
HAND_REACH = (9, 9)  # cells across and along, a block's own move included
BLOCK_SLIP = 45  # to sit one cell from its place, as on skin that stretches
TURNS = (-15, -10, -5, 0, 5, 10, 15)  # degrees
SCALES = (0.92, 1.0, 1.08)
SHEARS = (0.0, 0.2, -0.2)  # a wrist that bends sideways slides one side of the hand along the other

# A probe's vector is made at each of these shifts, in pixels down and right. Each costs a run of the network.
FINGER_SHIFTS = tuple((down, right) for down in range(-20, 21, 4) for right in (-10, 0, 10))
HAND_SHIFTS = tuple((down, right) for down in range(-8, 9, 4) for right in range(-8, 9, 4))
