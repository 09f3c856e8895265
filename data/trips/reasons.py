"""Why a row cannot be used, for the reasons that more than one file speaks of."""

MAX_DURATION_H = 12
MAX_SPEED_KPH = 250  # as the crow flies

BROKEN = "fields do not match the header"
NO_TIME = "missing or unreadable time"
NO_PLACE = "missing or zero coordinates"
NO_LINE = "unreadable line"
FEW_FIXES = "fewer than two points"
OUTSIDE = "outside the map"
CLOCK_CHANGE = "ambiguous at a clock change"
TANGLED = "several vehicles under one id"
DUPLICATE = "duplicate"
OTHER_PERIOD = "outside the period asked for"
NOT_YET = "later than now"
FROZEN = "frozen position"
PARKED = "parked"
NOT_OCCUPIED = "not occupied"
NO_DURATION = "missing or unreadable duration or end time"
NO_LENGTH = "duration of zero or less"
TOO_LONG = f"duration over {MAX_DURATION_H} hours"
TOO_FAST = f"faster than {MAX_SPEED_KPH} km/h"
UNMATCHED = "does not move along the map's roads"
