"""A controller for Gymnasium's CartPole: push right when the formula is positive.

Needs `pip install gymnasium`. Each episode starts from a random state, so the fitness is noisy, and
it is negative: the reward, with its sign changed.
"""

import gymnasium
import numpy as np

import sapwood

VARIABLES = ["position", "velocity", "angle", "spin"]


def reward(formula, environment):
    """Play one episode. The most it can earn is 500."""
    observation, _ = environment.reset()
    total, over = 0.0, False
    while not over:
        action = int(formula([observation])[0] > 0)
        observation, earned, fallen, timed_out, _ = environment.step(action)
        total, over = total + earned, fallen or timed_out
    return total


def main(max_evaluations=5000, episodes=100):
    """Return the search, and the mean reward of its best formula on new episodes."""
    with gymnasium.make("CartPole-v1") as environment:
        environment.reset(seed=0)
        result = sapwood.evolve(
            lambda formula: -reward(formula, environment),
            variables=VARIABLES,
            operators="+ - *",
            max_size=15,
            repeats=20,  # One good episode may be luck.
            target=-500,
            max_evaluations=max_evaluations,
            random_state=0,
        )
        return result, np.mean([reward(result.best, environment) for _ in range(episodes)])


if __name__ == "__main__":
    result, mean_reward = main()
    print(result)
    print(f"Mean reward on 100 new episodes: {mean_reward:.1f} of 500")
