import itertools

from examples import ant, cartpole, control, initials, logic, own_model


def test_the_adder_adds():
    add = logic.main("adder3").best.simplify().function
    for bits in itertools.product([False, True], repeat=6):
        a, b, total = (
            sum(x << k for k, x in enumerate(n)) for n in (bits[:3], bits[3:], add(*bits))
        )
        assert a + b == total


def test_the_ant_eats_more_than_a_blind_one_and_kozas_program_eats_all():
    result = ant.main(max_evaluations=300)
    assert result.best_fitness < 70
    koza = result.parse(
        "if_food(move(), three(left(), two(if_food(move(), right()), "
        "two(right(), two(left(), right()))), two(if_food(move(), left()), move())))"
    )
    world = result.space.leaves[0].function.__self__
    assert (len(ant.FOOD), world.pellets_left(koza)) == (89, 0)


def test_the_abbreviation_holds_for_a_new_name():
    assert initials.main().best.function("charles babbage") == "C. Babbage"


def test_the_car_reaches_the_flag_on_new_episodes():
    _, mean_reward = control.main("MountainCarContinuous-v0", max_evaluations=12, new_episodes=2)
    assert mean_reward > -1


def test_the_controller_balances_the_pole_on_new_episodes():
    result, mean_reward = cartpole.main(max_evaluations=200, episodes=10)
    assert result.evaluations <= 200
    assert mean_reward > 100  # A constant push earns about 9.


def test_the_own_model_finds_the_law_and_learns_to_favour_its_added_column():
    result = own_model.main()
    assert result.best_fitness < 1e-12
    weights = result.model.weights.sum(axis=0)[5:10]
    assert weights[2] > 1.5 * max(weights[3:])  # x0 and x1 pay only together, which is rare
