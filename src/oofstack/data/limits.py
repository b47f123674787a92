"""Sizes past which input is refused at once. All lie well above real competitions."""

from oofstack.common.errors import UserError

MOST_COLUMNS = 20_000
MOST_CLASSES = 1_000
MOST_UNPACKED_BYTES = 50 * 2**30
MOST_EXPANSION = 500
ALWAYS_UNPACKED_BYTES = 256 * 2**20
LEAST_ROWS = 10


def check_unpacked(name: str, packed: int, unpacked: int) -> None:
    limit = min(MOST_UNPACKED_BYTES, max(ALWAYS_UNPACKED_BYTES, MOST_EXPANSION * packed))
    if unpacked > limit:
        raise UserError(
            f"{name} unpacks to more than {limit / 2**20:,.0f} MB. The limit is "
            f"{MOST_EXPANSION} times the packed size, up to {MOST_UNPACKED_BYTES // 2**30} GB."
        )


def check_columns(name: str, count: int) -> None:
    if count > MOST_COLUMNS:
        raise UserError(f"{name} has {count:,} columns. The limit is {MOST_COLUMNS:,}.")
