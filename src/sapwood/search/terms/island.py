"""The records that hold an island: its climb, its copy of the archive, and its scratch space."""

import numpy as np

from sapwood.kernels.forms.nodes import MAX_NODES, NODE
from sapwood.kernels.forms.workspace import SCOPE, WORKSPACE
from sapwood.models.terms.grammar import LINKS
from sapwood.models.terms.model import CHOICE, DRAWING, PART_NODES
from sapwood.models.terms.sampling import CANDIDATE_NODES, REQUEST
from sapwood.search.terms.card import CARD
from sapwood.search.terms.constrained.demands import DEMANDS
from sapwood.search.terms.pricing.cost import RULES
from sapwood.search.terms.sweeps.records import RECIPES, SWEEP

FINALISTS = 8  # of each batch, that are fitted
LESSONS, NEW_PARTS = 256, 8  # the most that an island reports in a round
SOFTNESSES = 3

# What a climb may fit: y itself, or a function of it whose inverse then goes around the result.
TARGET = np.dtype(
    [
        ("values", "i8"),  # address
        ("plain_weight", "i8"),  # address: makes a residual about as large as it would be in y
        ("softness", "f8", (SOFTNESSES,)),  # small, smallish and typical magnitudes
        ("exponent", "f8"),  # the inverse: this power of the operator, or of brackets if that is -1
        ("operator", "i8"),
    ],
    align=True,
)

CLIMB = np.dtype(
    [
        ("form", NODE, (MAX_NODES,)),
        ("scope", SCOPE),
        ("link", "i8"),
        ("allowance", "f8"),  # the most that its form may cost
        ("loss", "f8"),
        ("score", "f8"),
        ("patience", "i8"),  # how many more moves may fail. At zero the climb is over.
        ("moves", "i8"),
        ("last_move", "i8"),
        ("origin", CHOICE, (2,)),  # how it started, to be learned from if it advances the front
        ("uncredited", "i8"),
        ("number", "i8"),
        ("brief", "?"),  # it makes no move
        ("strict", "?"),  # it keeps to forms that obey the constraints
        ("credit", "f8"),  # effort that is owed to sweeps
    ],
    align=True,
)

ENTRY = np.dtype(
    [("form", NODE, (MAX_NODES,)), ("loss", "f8"), ("cost", "f8"), ("score", "f8")], align=True
)

# The place in a form at which candidates are screened, and what is to be done with the best.
SITE = np.dtype(
    [
        ("node", "i8"),
        ("move", "i8"),
        ("reach", "i8"),
        ("opened", "?"),  # a finalist is relaxed too
        ("offset", "?"),  # a new term comes with a constant one
        ("squares", "f8"),  # of the residual that the basis leaves
        ("bar", "f8"),  # the merit that a candidate needs to become a finalist
        ("incumbent", "f8"),  # the gain of what is being replaced
        ("old_level", "f8"),  # the mean log of a factor that is being replaced
    ],
    align=True,
)

FINALIST = np.dtype(
    [
        ("form", NODE, (CANDIDATE_NODES,)),
        ("skeleton", "i8"),  # a hash of its nodes without their values
        ("index", "i8"),  # in its batch
        ("merit", "f8"),
        ("gain", "f8"),
        ("multiple", "f8"),
        ("level", "f8"),  # the mean of its values, weighted as the fit feels them
        ("spread", "f8"),  # their greatest distance from that
    ],
    align=True,
)

# What one round of an island changes, apart from the archive.
REPORT = np.dtype(
    [
        ("climb", CLIMB),
        ("evaluations", "i8"),
        ("lessons", CHOICE, (LESSONS,)),
        ("lesson_count", "i8"),
        ("parts", NODE, (NEW_PARTS, PART_NODES)),
        ("part_count", "i8"),
    ],
    align=True,
)

TACTICS = np.dtype(
    [
        ("exploit", "f8"),  # the chance that a climb goes on from the best form, with no allowance
        ("sweeping", "f8"),  # the share of effort that goes to sweeps
        ("caution", "f8"),  # the chance that a climb allows for noise in its choice of target
        ("least_evidence", "f8"),
        ("boldness", "f8"),  # the most evidence that a row may count as
    ],
    align=True,
)

LARGEST_SIZE = 128

ISLAND = np.dtype(
    [
        ("sweep", SWEEP),
        ("work", WORKSPACE),
        ("recipes", RECIPES),
        ("rules", RULES),
        ("demands", DEMANDS),
        ("targets", TARGET, (len(LINKS),)),
        ("whole", SCOPE, (2,)),  # all the rows, through the plain and the relative lens
        ("lenses", "i8"),  # how many of those keep an archive
        ("snap", "?"),
        ("tactics", TACTICS),
        ("deadline", "f8"),  # the effort until which a sweep may run
        ("baseline", "f8"),  # the loss of a constant, where that is a scale for other losses
        ("probes", "i8"),  # rows after the last, with no target, on which a form should stay tame
        ("lowest", "f8"),  # what counts as tame
        ("highest", "f8"),
        ("report", REPORT),
        ("archive", ENTRY, (2, LARGEST_SIZE + 1)),
        ("request", REQUEST),
        ("drawing", DRAWING),  # for candidates
        ("dice", DRAWING),  # for all else
        ("site", SITE),
        ("card", CARD),
        ("finalists", FINALIST, (FINALISTS,)),
        ("active", "i8", (16,)),  # the columns whose exponents are being fitted
        ("active_count", "i8"),
        ("base", NODE, (MAX_NODES,)),
        ("trial", NODE, (MAX_NODES,)),
        ("leader", NODE, (MAX_NODES,)),
        ("offered", NODE, (MAX_NODES,)),
        ("backup", NODE, (MAX_NODES,)),
        ("candidate", NODE, (CANDIDATE_NODES,)),
    ],
    align=True,
)
