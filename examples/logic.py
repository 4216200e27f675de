"""Boolean circuits from their truth tables: multiplexers, parity and an adder.

Run as `python examples/logic.py [NAME]`. The fitness returns an error for each output on each row.
"""

import sys

import sapwood


def multiplexer(address_bits):
    """The address bits say which of the data bits to put out."""

    def selected(*bits):
        return bits[address_bits + sum(bits[k] << k for k in range(address_bits))]

    return sapwood.TruthTable.of(selected, address_bits + 2**address_bits)


def even_parity(inputs):
    return sapwood.TruthTable.of(lambda *bits: sum(bits) % 2 == 0, inputs)


def adder(width):
    """The sum of two numbers, lowest bit first. It has one more bit than they have."""

    def total(*bits):
        value = sum(bit << k % width for k, bit in enumerate(bits))
        return [value >> k & 1 for k in range(width + 1)]

    return sapwood.TruthTable.of(total, 2 * width)


CIRCUITS = {
    "multiplexer11": (lambda: multiplexer(3), "and or not if"),
    "multiplexer20": (lambda: multiplexer(4), "and or not if"),
    "parity4": (lambda: even_parity(4), "and or nand nor"),
    "adder3": (lambda: adder(3), "and or not xor"),
}


def solve(table, operators, **arguments):
    inputs, outputs = table.X.shape[1], table.y.shape[1]
    return sapwood.evolve(
        table.errors,
        variables=inputs,
        operators=operators,
        returns=[bool] * outputs if outputs > 1 else bool,
        max_size=200,
        target=0,
        **arguments,
    )


def main(name="adder3"):
    make_table, operators = CIRCUITS[name]
    return solve(make_table(), operators, max_evaluations=100_000, random_state=0)


if __name__ == "__main__":
    result = main(*sys.argv[1:])
    print(f"{result.best_fitness:.0f} wrong outputs after {result.evaluations:,} evaluations")
    print(result.best.simplify().to_python())
