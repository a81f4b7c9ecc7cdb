"""A replay as glTF."""

from pathlib import Path

from cavalcade._errors import InvalidArgumentError
from cavalcade._native import Recording
from cavalcade._pictures import Shot
from cavalcade._replay.scene import Scene


def write_glb(path: Path, scene: Scene, _: Shot) -> None:
    """Write one animation, in which each person's root node is called "person ID"."""
    recording, is_empty = Recording(), True
    for time, crowd, people in scene.play(scene.times()):
        names = dict.fromkeys(crowd.instances.tolist(), "scenery")
        for id, instance in zip(people.ids.tolist(), people.instances.tolist(), strict=True):
            names[instance] = f"person {id}"
        recording.add(crowd, time - scene.start, names)
        is_empty &= not names
    if is_empty:
        raise InvalidArgumentError(f"nobody is in {scene.title} between --start and --end")
    path.write_bytes(recording.to_glb())
