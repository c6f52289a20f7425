"""What the rules can say about the gap between two characters."""

FREE = 0
CUT = 1
JOIN = 2
TIED = 3  # Cut if, and only if, the gap before it is.
IN_CLUSTER = 4  # Only as an override: a JOIN that not even a forced word may cut.
