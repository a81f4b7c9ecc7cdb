"""Animates two groups that cross a square in a running JuPedSim simulation.

It needs `pip install jupedsim`.

usage: live_jupedsim.py OUTPUT.gif
"""

import sys
from collections.abc import Iterator

import jupedsim
import numpy as np
from numpy.typing import NDArray

import cavalcade

FPS = 25
STEPS_A_FRAME = 4
MAX_SECONDS = 20


def box(left: float, bottom: float, right: float, top: float) -> list[tuple[float, float]]:
    return [(left, bottom), (right, bottom), (right, top), (left, top)]


def crossing(random: np.random.Generator) -> jupedsim.Simulation:
    """One group goes east and the other north."""
    simulation = jupedsim.Simulation(
        model=jupedsim.CollisionFreeSpeedModel(),
        geometry=box(0, 0, 10, 10),
        dt=1 / (FPS * STEPS_A_FRAME),
    )
    eastbound = [(0.5 + rank, 4.0 + file) for rank in range(3) for file in range(3)]
    northbound = [(y, x) for x, y in eastbound]
    for starts, door in [(eastbound, box(9.5, 3, 10, 7)), (northbound, box(3, 9.5, 7, 10))]:
        stage = simulation.add_exit_stage(door)
        journey = simulation.add_journey(jupedsim.JourneyDescription([stage]))
        for start in starts:
            agent = jupedsim.CollisionFreeSpeedModelAgentParameters(
                journey_id=journey,
                stage_id=stage,
                position=start,
                desired_speed=random.uniform(1.0, 1.6),
                radius=0.3,
            )
            simulation.add_agent(agent)
    return simulation


def on_the_floor(agents: list[jupedsim.Agent]) -> NDArray[np.float64]:
    """The simulation has its floor in x and y, and the body has y up."""
    return np.array([(x, 0, -y) for x, y in (agent.position for agent in agents)]).reshape(-1, 3)


def frames() -> Iterator[cavalcade.Crowd]:
    armature, clips = cavalcade.sample("pedestrian"), ["Idle", "Walk", "Run"]
    armature.make_gait(clips)
    body = armature.bake()

    random = np.random.default_rng(1)
    simulation = crossing(random)
    agents = list(simulation.agents())
    crowd = cavalcade.Crowd()
    everyone = crowd.spawn(body, on_the_floor(agents))
    crowd.play(everyone, cavalcade.Gait(body, clips), random_phase=True)
    crowd.set_legs(everyone, cavalcade.Legs(body))
    crowd.set_color(everyone[: len(everyone) // 2], (0.8, 0.15, 0.1), mesh="Shirt")  # One group.
    people = {agent.id: person for agent, person in zip(agents, everyone, strict=True)}

    while people:
        simulation.iterate(STEPS_A_FRAME)
        agents = list(simulation.agents())
        crowd.despawn([people.pop(gone) for gone in people.keys() - {it.id for it in agents}])
        crowd.walk_to([people[agent.id] for agent in agents], on_the_floor(agents), 1 / FPS)
        crowd.advance(1 / FPS)
        crowd.plant_feet()
        yield crowd


if __name__ == "__main__":
    shot = cavalcade.Shot(azimuth=0.5, elevation=0.5)
    cavalcade.write_gif(sys.argv[1], frames(), shot, fps=FPS, seconds=MAX_SECONDS)
