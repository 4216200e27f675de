"""A typed program on strings and lists, from examples: "ada lovelace" becomes "A. Lovelace"."""

from difflib import SequenceMatcher

import sapwood

EXAMPLES = {
    "ada lovelace": "A. Lovelace",
    "alan mathison turing": "A. Turing",
    "grace brewster murray hopper": "G. Hopper",
    "emmy noether": "E. Noether",
    "john von neumann": "J. Neumann",
}


def words(text: str) -> list[str]:
    return text.split()


def word(items: list[str], place: int) -> str:
    return items[place]  # An IndexError only makes the program fail.


def letter(text: str, place: int) -> str:
    return text[place]


def join(left: str, right: str) -> str:
    return left + right


def title(text: str) -> str:
    return text.title()


def upper(text: str) -> str:
    return text.upper()


def errors(program):
    """For each example, how unlike the wanted text the program's is."""
    pairs = ((program.function(name), wanted) for name, wanted in EXAMPLES.items())
    return [1 - SequenceMatcher(None, given, wanted).ratio() for given, wanted in pairs]


SPACE = {
    "variables": {"name": str},
    "operators": [words, word, letter, join, title, upper],
    "returns": str,
    "constants": [-1, 0, 1, " ", ". "],
    "max_size": 30,
}


def main():
    return sapwood.evolve(errors, **SPACE, target=0, random_state=0)


if __name__ == "__main__":
    result = main()
    print(result)
    print(result.best.function("charles babbage"))
