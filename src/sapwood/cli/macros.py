"""The rules by which DuckDB makes a number or a label of a cell's text."""

MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "<na>", "?")
# These two are labels where a column holds text.
MISSING_NUMBERS = (*MISSING, "none", "-")


_SPACES = " \t\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_MINUS_SIGN = "\N{MINUS SIGN}"

# `number` gives NaN for a missing cell and infinity for one that is not a finite number.
MACROS = f"""
CREATE MACRO bare(cell) AS trim(replace(coalesce(cell, ''), '{_MINUS_SIGN}', '-'), '{_SPACES}');
CREATE MACRO label(cell) AS CASE
    WHEN lower(bare(cell)) IN {MISSING} THEN '' ELSE trim(cell, '{_SPACES}') END;
CREATE MACRO filled(cell) AS coalesce(regexp_matches(cell, '[^{_SPACES}]'), false);
CREATE MACRO group_marks(thousands) AS '[{_SPACES}' || thousands || ']';
CREATE MACRO grouped(mark, thousands) AS
    '[-+]?[1-9][0-9]?[0-9]?(' || group_marks(thousands) || '[0-9]{{3}})+([' || mark || '][0-9]*)?';
CREATE MACRO ungrouped(cell, mark, thousands) AS CASE
    WHEN regexp_full_match(cell, grouped(mark, thousands))
    THEN regexp_replace(cell, group_marks(thousands), '', 'g')
    ELSE cell END;
CREATE MACRO plain(cell, mark, thousands) AS CASE
    WHEN NOT contains(cell, thousands) AND NOT contains(cell, '_')
    THEN try_cast(replace(cell, mark, '.') AS DOUBLE) END;
CREATE MACRO as_it_stands(cell) AS CASE
    WHEN cell = '' THEN 'nan'::DOUBLE
    WHEN NOT contains(cell, '_') THEN try_cast(cell AS DOUBLE) END;
CREATE MACRO number(cell, mark, thousands) AS coalesce(
    plain(cell, mark, thousands),
    CASE WHEN lower(bare(cell)) IN {MISSING_NUMBERS} THEN 'nan'::DOUBLE END,
    plain(ungrouped(bare(cell), mark, thousands), mark, thousands),
    'inf'::DOUBLE);
"""
