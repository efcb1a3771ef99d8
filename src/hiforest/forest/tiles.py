"""The sizes in which kernels work."""

from hiforest.forest.compiling import step

PIECE = 8  # columns in a vector; rows of coordinates are padded to whole pieces
NARROW = PIECE // 2  # a table of so few columns needs only half of each piece
TILE = PIECE * PIECE
LINE = 16  # 32-bit words in a cache line
BLOCK = 32 * LINE  # rows that go through the trees together: one for each bit of a line
GROUP = 64  # the most rows that are read and scaled together
GROVE = 8  # trees whose distances from a row make one vector
LEAF_STRIDE = BLOCK + LINE  # between the leaves reached in a grove's trees; a power of two would crowd the cache


def padded(width: int) -> int:
    return -(-width // PIECE) * PIECE


@step
def smaller(first: int, second: int) -> int:
    return first if first < second else second
