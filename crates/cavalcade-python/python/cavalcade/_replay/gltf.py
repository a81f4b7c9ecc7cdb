"""A replay as glTF."""

from pathlib import Path

from cavalcade._native import Recording
from cavalcade._pictures import Shot
from cavalcade._replay.scene import Scene


def write_glb(path: Path, scene: Scene, _: Shot) -> None:
    """Write one animation, in which each person's root node is called "person ID"."""
    recording = Recording()
    for time, crowd, people in scene.play(scene.times()):
        names = dict.fromkeys(crowd.instances.tolist(), "scenery")
        for id, instance in zip(people.ids.tolist(), people.instances.tolist(), strict=True):
            names[instance] = f"person {id}"
        recording.add(crowd, time - scene.start, names)
    path.write_bytes(recording.to_glb())
