"""All that a model knows about ETAs."""

from collections.abc import Sequence
from typing import NamedTuple

from .covariates import Covariate
from .features import Survey, no_survey
from .predict import Calibration, no_calibration
from .sums import USUAL_CORRELATION


class Calibrations(NamedTuple):
    survey: Survey
    planned: Calibration  # for routes that the search chose, from rest
    underway: Calibration  # the same for moving vehicles; `planned` itself where no traces showed them
    driven: Calibration  # for paths that were given
    covariates: Sequence[Covariate] = ()
    day_correlation: float = USUAL_CORRELATION  # between the errors of two trips of one day

    def of(self, moving: bool) -> Calibration:
        return self.underway if moving else self.planned

    @property
    def reads_routes(self) -> bool:
        """Whether its trees read a route's shape and cost, as in format 1, and not just the ends."""
        return not len(self.survey.trips)


def no_calibrations() -> Calibrations:
    blank = no_calibration()
    return Calibrations(no_survey(), blank, blank, blank)
