"""DEAP's typed GP as a `Model`, with tournaments and mutation. Its repeats cost no call."""

import operator
import random
from functools import partial

from deap import algorithms, base, gp, tools

import sapwood

POPULATION, TOURNAMENT, CROSSOVER, MUTATION, DEPTH = 500, 7, 0.9, 0.2, 17


class Lowest(base.Fitness):
    weights = (-1.0,)


class Individual(gp.PrimitiveTree):
    def __init__(self, content):
        super().__init__(content)
        self.fitness = Lowest()


def primitive_set(space):
    """Each node is named for its symbol. A constant's value is a number that the space decodes."""
    types = [type(f"Type{kind}", (), {}) for kind in range(len(space.pools))]
    primitives = gp.PrimitiveSetTyped("main", [], types[0])
    for symbol, (arguments, kind) in enumerate(space.signatures):
        if arguments:
            taken = [types[each] for each in arguments]
            primitives.addPrimitive(None, taken, types[kind], f"s{symbol}")
        else:
            primitives.addTerminal(symbol, types[kind], f"s{symbol}")
    for kind, pool in enumerate(space.pools):
        if pool and space.constants:
            draw = partial(constant, pool)
            primitives.addEphemeralConstant(f"c{kind}", draw, types[kind])
    return primitives


def constant(pool):
    return pool.rounded(random.random())


def generated(pset, low, high, type_=None):
    """DEAP raises where a type has no terminal or no primitive, and is then asked again."""
    for attempt in range(10_000):
        try:
            return gp.genHalfAndHalf(pset, low, high, type_)
        except IndexError:
            low = 0 if attempt > 20 else low
    raise ValueError("DEAP cannot draw a program of this type.")


class Deap(sapwood.Model):
    def __init__(self, space, seed):
        random.seed(seed)
        self.space, self.known, primitives = space, {}, primitive_set(space)
        self.toolbox = box = base.Toolbox()
        box.register("clone", Individual)
        box.register("mate", gp.cxOnePoint)
        box.register(
            "mutate", gp.mutUniform, expr=partial(generated, low=0, high=2), pset=primitives
        )
        for name in ("mate", "mutate"):
            box.decorate(name, limited(len, space.max_size), limited(height, DEPTH))
        self.population = []
        while len(self.population) < POPULATION:
            if len(tree := generated(primitives, 1, 5)) <= space.max_size:
                self.population.append(Individual(tree))

    def sample(self):
        for _ in range(100):
            self.keys = [postfix(individual) for individual in self.population]
            self.new = [key for key in dict.fromkeys(self.keys) if key not in self.known]
            if self.new:
                return self.space.batch([node for _, node in key] for key in self.new)
            self.breed()
        self.exhausted = True
        return self.space.batch([[node for _, node in self.keys[0]]])

    def update(self, batch, fitness):
        self.known.update(zip(self.new, fitness.tolist(), strict=True))
        self.breed()

    def breed(self):
        for individual, key in zip(self.population, self.keys, strict=True):
            individual.fitness.values = (self.known[key],)
        parents = tools.selTournament(self.population, POPULATION, TOURNAMENT)
        self.population = algorithms.varAnd(parents, self.toolbox, CROSSOVER, MUTATION)


height = operator.attrgetter("height")


def limited(measure, most):
    """As `gp.staticLimit`, without its slow deep copies: a child over the limit is its parent."""

    def decorator(vary):
        def varied(*parents, **arguments):
            kept = [Individual(parent) for parent in parents]
            children = vary(*parents, **arguments)
            return [c if measure(c) <= most else p for c, p in zip(children, kept, strict=True)]

        return varied

    return decorator


def postfix(individual):
    """Each node with whether it is a constant, as the constant 1.0 equals the symbol 1."""
    stack = []
    for node in reversed(individual):
        is_constant = isinstance(type(node), gp.MetaEphemeral)
        own = (is_constant, node.value if is_constant else int(node.name[1:]))
        stack.append((*(each for _ in range(node.arity) for each in stack.pop()), own))
    return stack[0]
