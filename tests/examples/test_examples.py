from examples import cartpole, multiplexer, own_model


def test_the_multiplexer_beats_every_single_data_bit():
    result = multiplexer.main(max_evaluations=12_000)
    assert multiplexer.wrong_rows(result.best) == result.best_fitness < 896


def test_the_controller_balances_the_pole_on_new_episodes():
    result, mean_reward = cartpole.main(max_evaluations=200, episodes=10)
    assert result.evaluations <= 200
    assert mean_reward > 100  # A constant push earns about 9.


def test_the_own_model_finds_the_law_and_learns_to_favour_its_added_column():
    result = own_model.main()
    assert result.best_fitness < 1e-12
    weights = result.model.weights.sum(axis=0)[5:10]
    assert weights[2] > 1.5 * max(weights[3:])  # x0 and x1 pay only together, which is rare
