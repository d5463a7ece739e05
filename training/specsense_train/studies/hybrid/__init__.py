"""Three classification tasks for hybrid networks, each with a data set and its networks."""

from .digits import DIGITS
from .micro_doppler import MICRO_DOPPLER
from .radar import RADAR

EXAMPLES = {"digits": DIGITS, "micro-doppler": MICRO_DOPPLER, "radar": RADAR}
