"""Write braking.csv and sales.csv, the two simulated tables that the manual uses."""

from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).parent
GRAVITY, REACTION_SECONDS = 9.81, 1.2
GRIP = {"dry": 0.8, "wet": 0.45}


def braking(random, rows=300):
    """Stopping distances in m, from speeds in m/s. The car's mass and the date play no part."""
    speed = random.uniform(5, 35, rows).round(1)
    surface = random.choice(list(GRIP), rows)
    grip = np.array([GRIP[name] for name in surface])
    distance = REACTION_SECONDS * speed + speed**2 / (2 * GRAVITY * grip)
    distance += random.normal(0, 1, rows)
    mass = pd.array(random.integers(900, 2200, rows), dtype="Int64")
    mass[random.random(rows) < 0.05] = pd.NA
    return pd.DataFrame(
        {
            "speed": speed,
            "surface": surface,
            "mass": mass,
            "tested": np.datetime64("2024-01-01") + np.sort(random.integers(0, 366, rows)),
            "distance": distance.round(1),
            "in_time": np.where(distance < 60, "yes", "no"),
        }
    )


def sales(random, rows=120):
    """Monthly sales with a yearly season, which return slowly to a level."""
    months = pd.period_range("2015-01", periods=rows, freq="M")
    level = [100.0]
    while len(level) < rows:
        level.append(30 + 0.7 * level[-1] + random.normal(0, 2))
    season = 12 * np.sin(months.month.to_numpy() * np.pi / 6)
    return pd.DataFrame({"month": months, "sales": (level + season).round(1)})


if __name__ == "__main__":
    for table in (braking, sales):
        table(np.random.default_rng(0)).to_csv(HERE / f"{table.__name__}.csv", index=False)
