import numpy as np
import pytest

from sapwood.models.prototype import NO_NODE, draw, empty_tree, enlarged, new_node, prune, reinforce


def test_the_pool_hands_out_nodes_in_order_until_it_is_empty():
    tree = empty_tree(3, 2, 2)
    assert [new_node(tree) for _ in range(4)] == [0, 1, 2, NO_NODE]


def test_an_enlarged_pool_keeps_its_nodes_and_their_order():
    tree = empty_tree(3, 2, 2)
    tree.constants[new_node(tree)] = 7
    larger = enlarged(tree, 5)
    assert larger.constants[0] == 7
    assert [new_node(larger) for _ in range(5)] == [1, 2, 3, 4, NO_NODE]


def test_pruning_frees_whole_subtrees_and_leaves_them_childless():
    tree = empty_tree(6, 2, 2)
    for _ in range(6):
        new_node(tree)
    tree.children[0], tree.children[2], tree.children[4, 1] = (1, 2), (3, 4), 5
    prune(tree, 0, 1)
    assert tree.children[0].tolist() == [1, NO_NODE]
    assert sorted(tree.free[: tree.free_count[0]]) == [2, 3, 4, 5]
    assert (tree.children[2:] == NO_NODE).all()


def test_a_draw_follows_the_probabilities_and_never_takes_an_impossible_symbol():
    tree = empty_tree(1, 4, 2)
    tree.probabilities[0] = 0.25, 0, 0.75 - 1e-12, 0
    assert [draw(tree, 0, u) for u in (0.0, 0.24, 0.25, 1 - 1e-16)] == [0, 0, 2, 2]


def test_reinforcing_shrinks_the_other_symbols_in_proportion():
    tree = empty_tree(1, 3, 2)
    tree.probabilities[0] = 0.2, 0.2, 0.6
    reinforce(tree, 0, 1, 0.5)
    assert tree.probabilities[0] == pytest.approx(np.array([0.1, 0.6, 0.3]))
