"""The artificial ant on Langton's Santa Fe trail, as in Koza (1992): eat 89 pellets in 600 moves.

The primitives are the ant's own methods. Those that take a `Callable` choose whether to run it.
"""

from collections.abc import Callable

import sapwood

TRAIL = """
.###............................
...#............................
...#.....................###....
...#....................#....#..
...#....................#....#..
...####.#####........##.........
............#................#..
............#.......#...........
............#.......#........#..
............#.......#...........
....................#...........
............#................#..
............#...................
............#.......#.....###...
............#.......#..#........
.................#..............
................................
............#...........#.......
............#...#..........#....
............#...#...............
............#...#...............
............#...#.........#.....
............#..........#........
............#...................
...##..#####....#...............
.#..............#...............
.#..............#...............
.#......#######.................
.#.....#........................
.......#........................
..####..........................
................................
""".split()  # noqa: SIM905
FOOD = {(x, y) for y, row in enumerate(TRAIL) for x, cell in enumerate(row) if cell == "#"}
SIDE, MOVES = 32, 600


class Ant:
    def pellets_left(self, program):
        """The fitness: run the program again and again, until the moves are spent."""
        self.food, self.moves = set(FOOD), MOVES
        self.x, self.y, self.dx, self.dy = 0, 0, 1, 0
        while self.moves > 0 and self.food:
            program.function()
        return len(self.food)

    def ahead(self):
        return (self.x + self.dx) % SIDE, (self.y + self.dy) % SIDE

    def move(self) -> None:
        self.moves -= 1
        if self.moves >= 0:
            self.x, self.y = self.ahead()
            self.food.discard((self.x, self.y))

    def left(self) -> None:
        self.moves, self.dx, self.dy = self.moves - 1, self.dy, -self.dx

    def right(self) -> None:
        self.moves, self.dx, self.dy = self.moves - 1, -self.dy, self.dx

    def if_food(self, then: Callable[[], None], otherwise: Callable[[], None]) -> None:
        (then if self.ahead() in self.food else otherwise)()

    def primitives(self):
        return [self.move, self.left, self.right, self.if_food, two, three]


def two(first: None, second: None) -> None:
    """Python has already run both arguments, in order."""


def three(first: None, second: None, third: None) -> None:
    """As `two`."""


def main(max_evaluations=50_000):
    ant = Ant()
    return sapwood.evolve(
        ant.pellets_left,
        operators=ant.primitives(),
        target=0,
        max_evaluations=max_evaluations,
        random_state=0,
    )


if __name__ == "__main__":
    print(main())
