"""How long an annealing run is, and what memory it keeps. Planning reads this without numpy."""

# Up to this size, a preset's own number of steps serves.
SITES_OF_A_PRESET = 200
# From this size on, early moves swap blocks of atoms.
FEWEST_SITES_FOR_BLOCKS = 100
# With fewer sites, adding up every pair's sums afresh is about as fast as reading them.
FEWEST_SITES_FOR_SUMS = 50
# Fixed, so that which kernel serves a run does not depend on the machine.
MOST_WALK_BYTES = 4_000_000_000
SUM_BYTES_PER_PAIR = 9 * 8
# The first step holds every site's position in every frame.
START_BYTES_PER_SITE = 3 * 8
WIDEST_PANEL = 32


def default_steps(preset_steps: int, sites: int) -> int:
    """In proportion to the sites, as the blocks are, so that a run tries as many large ones."""
    return preset_steps * max(sites, SITES_OF_A_PRESET) // SITES_OF_A_PRESET


def walk_bytes(frames: int, sites: int) -> int:
    """The memory of a run's running sums, beyond that of one S_map. 0: the plain kernel serves."""
    padded = -(-frames // WIDEST_PANEL) * WIDEST_PANEL
    sums = SUM_BYTES_PER_PAIR * padded * (padded + WIDEST_PANEL) // 2
    if sites < FEWEST_SITES_FOR_SUMS or sums > MOST_WALK_BYTES:
        return 0
    return sums + START_BYTES_PER_SITE * padded * sites
