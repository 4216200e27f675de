"""Controllers for Gymnasium's Pendulum and MountainCarContinuous, as programs with tuned constants.

Needs `pip install gymnasium`. Run as `python examples/control.py [NAME]`. Every program plays the
same few episodes, and the best is then tried on new ones.
"""

import sys

import gymnasium
import numpy as np

import sapwood

TASKS = {
    "Pendulum-v1": (["x", "y", "spin"], 8),
    "MountainCarContinuous-v0": (["position", "velocity"], 2),
}


def rewards(program, environment, seeds):
    """Play an episode from each seed."""
    limit, totals = float(environment.action_space.high[0]), []
    for seed in seeds:
        observation, _ = environment.reset(seed=seed)
        total, over = 0.0, False
        while not over:
            force = min(max(program.function(*observation.tolist()), -limit), limit)
            observation, earned, arrived, timed_out, _ = environment.step(np.float32([force]))
            total, over = total + earned, arrived or timed_out
        totals.append(total)
    return np.array(totals)


def main(name="Pendulum-v1", max_evaluations=2000, new_episodes=100):
    """Return the search, and the mean reward of its best program on new episodes."""
    variables, episodes = TASKS[name]
    with gymnasium.make(name) as environment:
        result = sapwood.evolve(
            lambda program: -rewards(program, environment, range(episodes)) / episodes,
            variables=dict.fromkeys(variables, float),
            operators="+ - * if",
            constants=(-10, 10),
            max_size=25,
            max_evaluations=max_evaluations,
            random_state=0,
        )
        return result, rewards(result.best, environment, range(100, 100 + new_episodes)).mean()


if __name__ == "__main__":
    result, mean_reward = main(*sys.argv[1:])
    print(result)
    print(f"Mean reward on 100 new episodes: {mean_reward:.1f}")
