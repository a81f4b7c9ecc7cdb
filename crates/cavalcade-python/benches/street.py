"""Python's side of `benches/hosts.rs`, which says what it does."""

import sys
import time
from pathlib import Path

import numpy as np

import cavalcade

baked, saved, head = sys.argv[1:]
body = cavalcade.Character.from_bytes(Path(baked).read_bytes())
crowd = cavalcade.Crowd.from_bytes(Path(saved).read_bytes(), [body])
people = crowd.instances
numbers = np.arange(len(people))
positions = np.column_stack([numbers, 0 * numbers, 0 * numbers]).astype(np.float32)
palettes = crowd.palettes()

tick = events = 0
for line in sys.stdin:
    start = time.perf_counter()
    for _ in range(int(line)):
        tick += 1
        positions[:, 2] = tick / 64
        crowd.set_placement(people, positions)
        crowd.set_pace(people, 0.3 + (numbers * 37 + tick) % 400 / 100, seconds=0.2)
        crowd.set_override(people[::3], head, rotation=(0, tick % 64 / 256, 0, 1), offset=True)
        crowd.advance(1 / 60)
        events += len(crowd.events())
        crowd.palettes(out=palettes)
    seconds = time.perf_counter() - start
    print(seconds, palettes[-1, 1, 3], crowd.checksum(), events, flush=True)
