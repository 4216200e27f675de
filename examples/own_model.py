"""A model of your own: a table of which symbols to use under each operator, at any position."""

import numpy as np

import sapwood


class ParentModel(sapwood.Model):
    """Learns P(symbol | parent's symbol) from the 20 best programs of each batch."""

    def __init__(self, space, seed):
        self.space, self.random = space, np.random.default_rng(seed)
        symbols = len(space.arities)
        self.weights = np.ones((symbols + 1, symbols))  # The last row is for the root.

    def sample(self):
        self.choices = [[] for _ in range(200)]
        return self.space.batch(self.draw(-1, 4, choices) for choices in self.choices)

    def draw(self, parent, depth, choices):
        """Return a subtree in postfix order: ints are symbols, and floats are constants."""
        weights = np.cumsum(self.weights[parent] * ((self.space.arities == 0) | (depth > 0)))
        symbol = int(np.searchsorted(weights, self.random.random() * weights[-1], side="right"))
        choices.append((parent, symbol))
        if symbol == self.space.constant:
            return [self.random.normal()]
        arguments = [
            self.draw(symbol, depth - 1, choices) for _ in range(self.space.arities[symbol])
        ]
        return [node for argument in arguments for node in argument] + [symbol]

    def update(self, batch, fitness):
        self.weights = 1 + 0.5 * (self.weights - 1)  # Forget slowly, and never rule a symbol out.
        _, distinct = np.unique(fitness, return_index=True)  # Sorted, and without repeats.
        for index in distinct[:20]:
            for parent, symbol in self.choices[index]:
                self.weights[parent, symbol] += 1


def main(max_evaluations=20_000):
    X = np.random.default_rng(0).uniform(-2, 2, (50, 5))
    y = X[:, 0] * X[:, 1] + X[:, 2]
    return sapwood.evolve(
        lambda formula: np.abs(formula(X) - y).mean(),
        variables=5,
        operators="+ - * sin cos",
        algorithm=ParentModel,
        max_evaluations=max_evaluations,
        target=1e-12,
        random_state=0,
    )


if __name__ == "__main__":
    print(main())
