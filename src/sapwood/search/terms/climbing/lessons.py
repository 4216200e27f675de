"""What an island reports for the model to learn from."""

from sapwood.kernels.forms.nodes import COLUMN, Form, Record
from sapwood.kernels.jit import helper
from sapwood.models.terms.model import COLUMN_CHOICE
from sapwood.search.terms.climbing.parts import pick_part
from sapwood.search.terms.island import LESSONS, NEW_PARTS

_PARTS_OF_A_FORM = 2


@helper(allocates=False, inline=False)
def commend(choices: Form, count: int, report: Record) -> None:
    """Report decisions that did well. Fitting changes columns, so those are left out."""
    for index in range(count):
        if choices[index].root != COLUMN_CHOICE and report.lesson_count < LESSONS:
            report.lessons[report.lesson_count] = choices[index]
            report.lesson_count += 1


@helper(allocates=False, inline=False)
def commend_form(form: Form, report: Record, dice: Record) -> None:
    """Report a good form's columns, and some of its parts for promotion to symbols."""
    for index in range(form[0].span):
        if form[index].kind == COLUMN and report.lesson_count < LESSONS:
            lesson = report.lessons[report.lesson_count]
            lesson.root, lesson.outcome = COLUMN_CHOICE, form[index].symbol
            report.lesson_count += 1
    for _ in range(_PARTS_OF_A_FORM):
        if report.part_count < NEW_PARTS:
            report.part_count += pick_part(report.parts[report.part_count], form, dice)
