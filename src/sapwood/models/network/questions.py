"""The questions that a decision tree may ask of a table, each with its answers as a set of bits.

A discrete variable has a question for each value that occurs. A continuous one has two: whether it
is low, and whether it is high, against its median. A variable's own questions are also the classes
by which its tree is scored.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numpy.typing import NDArray

from sapwood.kernels.jit import helper, intrinsic
from sapwood.models.network.arrays import CONDITION, CONTINUOUS

WORD = 64  # instances to a word of bits
BLOCK = 4  # words that are counted together, with no loop or branch between them
_QUESTION = np.dtype(CONDITION)


class Questions(NamedTuple):
    conditions: NDArray[np.void]
    first: NDArray[np.int64]
    """Variable v has the questions `first[v]:first[v + 1]`."""
    answers: NDArray[np.uint64]
    """By question and word: the instances that meet the condition."""


@intrinsic
def count_bits(typer: Any, word: Any) -> Any:
    """The number of ones in a uint64."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.uint64(types.uint64), emit


@helper
def ask(variables: NDArray[np.void], table: NDArray[np.float64]) -> Questions:
    """List every question that some instance answers with yes."""
    instances = table.shape[1]
    capacity = most_levels = 0
    for variable in variables:
        capacity += max(2, min(variable.levels, instances))
        most_levels = max(most_levels, variable.levels)
    questions = Questions(
        np.empty(capacity, _QUESTION),
        np.zeros(len(variables) + 1, np.int64),
        np.zeros((capacity, -(-instances // (WORD * BLOCK)) * BLOCK), np.uint64),
    )
    by_level, scratch = np.empty(most_levels, np.int64), np.empty(instances)
    for subject in range(len(variables)):
        levels = variables[subject].levels
        if levels == CONTINUOUS:
            stop = _ask_continuous(questions, subject, table[subject], scratch)
        else:
            stop = _ask_discrete(questions, subject, table[subject], by_level[:levels])
        questions.first[subject + 1] = stop
    return questions


@helper(allocates=False)
def _ask_discrete(
    questions: Questions, subject: int, values: NDArray[np.float64], by_level: NDArray[np.int64]
) -> int:
    stop = questions.first[subject]
    by_level.fill(-1)
    for instance in range(len(values)):
        value = values[instance]
        if not np.isnan(value):
            level = np.uint64(np.int64(value))
            if by_level[level] < 0:
                by_level[level] = stop
                _set_condition(questions.conditions[stop], subject, value, value)
                stop += 1
            _answer_yes(questions, by_level[level], instance)
    return stop


@helper(allocates=False)
def _ask_continuous(
    questions: Questions, subject: int, values: NDArray[np.float64], scratch: NDArray[np.float64]
) -> int:
    low = questions.first[subject]
    present = 0
    for value in values:
        scratch[present] = value
        present += not np.isnan(value)
    if present == 0:
        return low
    median = _lower_median(scratch[:present])
    stop = low + 1
    for instance in range(len(values)):
        if not np.isnan(values[instance]):
            question = low + (values[instance] > median)
            _answer_yes(questions, question, instance)
            stop = max(stop, question + 1)
    _set_condition(questions.conditions[low], subject, -np.inf, median)
    _set_condition(questions.conditions[low + 1], subject, np.nextafter(median, np.inf), np.inf)
    return stop


@helper(allocates=False)
def _lower_median(values: NDArray[np.float64]) -> float:
    """Hoare's selection, which reorders `values`. Numba's own median takes seconds to compile."""
    middle = (len(values) - 1) // 2
    start, end = 0, len(values) - 1
    while start < end:
        pivot, up, down = values[middle], start, end
        while up <= down:
            while values[up] < pivot:
                up += 1
            while values[down] > pivot:
                down -= 1
            if up <= down:
                values[up], values[down] = values[down], values[up]
                up, down = up + 1, down - 1
        if down < middle:
            start = up
        if up > middle:
            end = down
    return values[middle]


@helper(allocates=False)
def _set_condition(condition: Any, subject: int, low: float, high: float) -> None:
    condition.subject, condition.low, condition.high = subject, low, high


@helper(allocates=False)
def _answer_yes(questions: Questions, question: int, instance: int) -> None:
    word, bit = divmod(np.uint64(instance), np.uint64(WORD))
    questions.answers[np.uint64(question), word] |= np.uint64(1) << bit
