"""The tuned numbers of the compiled search.

Chances are from 0 to 1, scores and costs are in nats, and effort is in passes over a row, of which
a core makes about 5e9 in a second. Tolerances of rounding and sizes of arrays stand beside the code
that needs them. Three other tables of numbers belong to other steps: `schedule.py` and
`stopping.py` act between rounds, and `models/terms/grammar.py` has the odds of candidates.
"""

# How a climb ends

PATIENCE = 10  # failed moves in a row
MOST_MOVES = 80
NEARLY_BEST = 3.0  # a last form this close to the archive's best is learned from
PARTS_OF_A_FORM = 2  # promoted from each form that is learned from
NEGLIGIBLE_EXPONENT = 0.15  # of the largest: such a column is left out of a part

# How a climb starts

LEAST_COST_LIMIT, MOST_COST_LIMIT = 30.0, 130.0  # from about three terms to about twelve
PRODUCT_START_CHANCE = 0.6  # that a fresh climb first fits one product of all columns
LINE_START_CHANCE = 0.1  # that a climb from the best form first adds a line in all columns
LINE_TERMS = 24  # the most columns in a line
STRICT_CHANCE = 0.6  # that a climb obeys the user's constraints at every move
FEWEST_ROWS, MOST_ROWS = 64, 2048  # of a window
ROWS_PER_EFFECTIVE_ROW = 1.5  # added to the fewest

# Choosing a site and drawing candidates for it

OUTERMOST_CHANCE = 0.35  # that the site is in the outermost sum
OFFSET_CHANCE = 0.35  # that a new term comes with a constant term
RELAXED_CHANCE = 0.5  # that the finalists of a batch are relaxed

# Fitting the finalists, and judging the winner

NATS_PER_NODE = 2.0  # the rough cost of a candidate that is not yet fitted and pruned
FEW_FINALISTS = 2  # for a form with no cost limit, which may be slow to fit
FINALIST_ITERATIONS = 16
SETBACK = 8.0  # the misfit that a replacement may add, as it may be pruned to a shorter form
MOVE_PROGRESS = 0.5  # what a move must save to count as a success
RIVAL_MARGIN = 8.0  # a form that trails its climb by less is still offered to the archive
LARGEST_NEW_EXPONENT = 3.0  # Screening is of first order, and means nothing beyond this.
SAFE_SWING = 0.8  # how far from 1 a new bracket may start, unless its exponent is 1

# Relaxing

FEW_COLUMNS = 10  # up to this many are all active
NEW_COLUMNS = 3  # otherwise this many are drawn, to join those that the form has
MOST_FREE = 44  # constants. A fit takes time as the square of this.

# Pruning and simplifying

FIRST_ITERATIONS, LATER_ITERATIONS = 24, 8  # of the fit before pruning, and after each pass
PRUNING_PASSES = 8
TRUSTED_GROWTH = 10.0  # A pass that multiplies the loss by more is redone with fewer fixes.
PREDICTED_GROWTH = 3.0  # A pass ends once it is predicted to multiply the loss by this.
VAGUE_PRIOR = 0.1  # the precision of a constant that the data leave open
DENOMINATORS = (1.0, 2.0, 3.0, 4.0)  # of the fractions to which an exponent may be rounded
SNAP_REACH = 0.35  # in logs: how far a coefficient may move to a simple number

# Costs, besides those in `fitting/prices.py`

SIGN_COST = 0.05  # only enough to settle a tie
FITTED_EXPONENT_COST = 2.0  # on top of any fitted number's
NARROW_POWER_COST = 3.0  # All powers of a narrow column fit alike, so the plain one should win.
DISGUISE_COST = 8.0  # of a curved function of an indicator, which a line would write
POLE_COST = 8.0  # finite, so that data that show a pole can pay for it
UNDEFINED_COST = 0.5  # for each probe on which a form is undefined
MOST_PROBE_COST = 12.0  # for all probes together
ROUGH_ROWS = 500  # On rough data, so many rows double the extrapolation penalty.
MOST_LEVERAGE_COST = 30.0
LEAST_OF_OTHERS = 0.01  # the other rows' least share in the fit at one row

# The archive

POLISHING_ITERATIONS = 8
SNAP_SAVING = 3.0  # what each coefficient might yet save
ADVANCE = 1.0  # by which a form must beat all smaller ones to be learned from
# A form that trails a smaller one by this much and this share of its cost is still kept. A climb
# may build on it, and the final choice weighs costs differently.
NEAR_MISS, NEAR_MISS_SHARE = 12.0, 0.2

# Sweeps

FACTOR_SWEEP_CHANCE, TERM_SWEEP_CHANCE = 0.45, 0.15  # for |y| and for y, whatever link was drawn
CLIMB_AFTER_SWEEP_CHANCE = 0.01  # that moves follow a later sweep. They follow every opening one.
EVERY_ROW_CHANCE = 0.7  # that the match of a cautious sweep is judged on all rows
DENOISING_OVERFIT = 3.0  # the form that replaces noisy targets counts each row up to so many times
DENOISED_SOFTNESS = 3.0  # times a typical target, since a fit to noisy data has errors of even size
MATCH_ITERATIONS = 12
MOVE_SWEEP_CHANCE = 0.7  # times the schedule's share: that a sweep replaces a move's batch
OVERTIME = 1.1  # of the round, until which a sweep may run
BROAD_CHANCE, FOCUSED_CHANCE = 0.06, 0.34  # Each of these kinds then takes as long as SCALED.
# For each kind of sweep, in the order of sweeps/drawing.py: the range of how many columns and parts
# are leaves, and the least value and the tail of a Pareto distribution of how many atoms are tried.
SWEEP_COLUMNS = ((7, 10), (3, 10), (0, 3), (0, 1), (1, 7))
SWEEP_PARTS = ((2, 2), (0, 2), (1, 4), (0, 2), (0, 1))
FEWEST_ATOMS = (1e9, 10000.0, 1500.0, 200.0, 300.0)
ATOM_TAIL = (0.0, 1.3, 1.0, 0.7, 1.3)
NESTING_CHANCE = 1 / 3  # that a sweep's calls may hold other calls
CALL_DRAWS = 5  # from the model, for each sweep
UNDRAWN_LEVELS = 3  # A call that was not drawn costs so many levels more.
LEVEL_SHIFTS = (-1, 2)  # the range of a random change in any other recipe's levels
SCALE_REACH = 2.5  # in logs: how far from 1 a scaled leaf may be, on some row
NATS_PER_LEVEL = 0.8
MATCH_ROWS, DENOISED_MATCH_ROWS = (2.5, 8.0), (1.0, 6.0)  # ranges of a match's effective rows

# The effort of steps that are no loop over rows

ATOM_EFFORT = 600
MOVE_EFFORT = 20_000
SAMPLING_EFFORT = 2500  # for each candidate
TIDYING_EFFORT = 200  # for each node
SNAPPING_EFFORT = 400  # for each constant
PRICING_EFFORT = 60  # for each constant
INVERTING_EFFORT = 6  # times the cube of the constants
