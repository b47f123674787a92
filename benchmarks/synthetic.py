"""Made-up competitions of any size, for measuring time and memory."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv


def table(rows, columns, classes, levels, seed):
    """A sixth of the columns are categories. The signal is the same for every seed."""
    world, random = np.random.default_rng(0), np.random.default_rng(seed)
    sizes = [levels, *world.integers(3, 60, max(columns // 6 - 1, 1))]
    x = random.standard_normal((columns - len(sizes), rows), np.float32).round(3)
    codes = [random.permutation(rows) % size for size in sizes]
    hidden = np.stack([x[0], x[1] * x[2], np.sin(2 * x[3]), x[4] / (1 + np.abs(x[5]))])
    hidden[0] += (
        world.normal(size=sizes[0])[codes[0]] + x[6] * world.normal(size=sizes[1])[codes[1]]
    )
    scores = hidden.T @ world.normal(size=(4, classes)) + random.gumbel(size=(rows, classes))
    frame = pd.DataFrame({f"x{number}": column for number, column in enumerate(x)})
    words = {
        f"c{number}": "v" + pd.Series(column).astype(str) for number, column in enumerate(codes)
    }
    return pd.concat([frame, pd.DataFrame(words)], axis=1).assign(y=scores.argmax(axis=1))


def write_competition(folder, rows, test_rows, columns=30, classes=2, levels=200):
    """Returns the test labels. There is no sample submission."""
    train = table(rows, columns, classes, levels, seed=1)
    test = table(test_rows, columns, classes, levels, seed=2)
    answers = test.pop("y").to_numpy()
    folder.mkdir(parents=True)
    for name, frame, first in (("train", train, 0), ("test", test, rows)):
        frame.insert(0, "id", first + np.arange(len(frame)))
        pyarrow.csv.write_csv(pa.Table.from_pandas(frame), folder / f"{name}.csv")
    return answers


def write_panel(folder, stores, items, days, horizon=14):
    """Daily counts with weekly and yearly seasons, drift and promotions. Returns test's."""
    random = np.random.default_rng(0)
    shape = days + horizon, stores, items
    day = np.arange(shape[0])[:, None, None]
    promotion = random.random(shape) < 0.1
    rate = random.normal(1, 0.5, (stores, 1)) + random.normal(0, 1, items) + 0.4 * promotion
    rate += random.normal(0, 0.2, (7, stores, 1))[day.ravel() % 7] + 0.3 * np.sin(day / 58.1)
    rate += random.normal(0, 0.01, shape).cumsum(axis=0)
    keys = [pd.date_range("2020-01-01", periods=shape[0]), range(stores), range(items)]
    rows = pd.MultiIndex.from_product(keys).to_frame(index=False, name=["date", "store", "item"])
    rows = rows.assign(promotion=promotion.ravel(), sales=random.poisson(np.exp(rate)).ravel())
    train, test = rows[: days * stores * items], rows[days * stores * items :]
    folder.mkdir()
    train.to_csv(folder / "train.csv", index_label="id")
    test.drop(columns="sales").to_csv(folder / "test.csv", index_label="id")
    return test.sales.to_numpy()
