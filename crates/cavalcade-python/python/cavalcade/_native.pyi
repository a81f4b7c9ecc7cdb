import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, Literal, Self, TypeAlias, final, overload

import numpy as np
from _typeshed import ReadableBuffer
from numpy.typing import ArrayLike, NDArray

from cavalcade._draw_list import DrawList
from cavalcade._errors import AssetWarning
from cavalcade._machines import State, Transition
from cavalcade._playing import Playing

__all__ = [
    "Armature",
    "Character",
    "Crowd",
    "Film",
    "Gait",
    "Gaze",
    "Legs",
    "Limb",
    "LoopReport",
    "Mask",
    "Mesh",
    "RetargetReport",
    "StateMachine",
    "Studio",
    "load",
    "sample",
]

_Axis: TypeAlias = Literal["x", "y", "z"]
_Handle: TypeAlias = int | np.integer[Any]
_Handles: TypeAlias = _Handle | Collection[_Handle] | NDArray[np.integer[Any]]
_Floats: TypeAlias = NDArray[np.float32]
_Out: TypeAlias = NDArray[np.floating[Any]] | None
_Loop: TypeAlias = bool | Literal["ping_pong"]
_Names: TypeAlias = Iterable[str]
_Heights: TypeAlias = ArrayLike | tuple[ArrayLike, ArrayLike]
_Ground: TypeAlias = Callable[[_Floats], _Heights]
_GroundOfEach: TypeAlias = Callable[[_Floats, NDArray[np.uint64]], _Heights]

def load(
    path: str | os.PathLike[str],
    *,
    meshes: bool = True,
    armature: str | None = None,
    bvh_end_sites: bool = False,
    bvh_positions: Literal["detect", "replace", "add"] = "detect",
    outside_files: bool = False,
    limits: bool = True,
) -> Armature: ...
def sample(name: Literal["horse", "rider", "pikeman", "lance"]) -> Armature: ...

@final
class Armature:
    up_axis: _Axis
    hips: str
    feet: list[str]
    name: str
    @property
    def bones(self) -> list[str]: ...
    @property
    def clips(self) -> list[str]: ...
    @property
    def mesh_names(self) -> list[str]: ...
    @property
    def is_humanoid(self) -> bool: ...
    @property
    def metres_per_unit(self) -> float | None: ...
    @property
    def warnings(self) -> list[AssetWarning]: ...
    def retarget(
        self,
        source: Armature,
        *,
        prefix: str | None = None,
        pairs: dict[str, str] | None = None,
        skip: _Names | None = None,
        reference: tuple[str, float] | None = None,
    ) -> RetargetReport: ...
    def make_loop(
        self,
        clip: str,
        *,
        hips: str | None = None,
        up: _Axis | None = None,
        climbing: bool | None = None,
        turn: float | None = None,
        aligned: bool = False,
        steady: bool = False,
    ) -> LoopReport: ...
    def make_gait(self, clips: _Names) -> list[LoopReport]: ...
    def make_additive(self, clip: str, *, reference: tuple[str, float] | None = None) -> None: ...
    def set_velocity(self, clip: str, velocity: ArrayLike) -> None: ...
    def add_marker(self, clip: str, marker: str, time: float) -> None: ...
    def mark_footsteps(self, clip: str) -> None: ...
    def cut(self, clip: str, start: float, end: float) -> None: ...
    def close_loop(self, clip: str, seconds: float) -> None: ...
    def attach_limbs(self) -> list[str]: ...
    def mirror(self, clip: str, name: str) -> None: ...
    def retain_clips(self, clips: _Names) -> None: ...
    def retain_meshes(self, meshes: _Names) -> None: ...
    def prune(self, keep: _Names | None = None) -> None: ...
    def bake(
        self,
        *,
        tolerance: float | None = None,
        detail_levels: Sequence[_Names] | None = None,
        lods: bool = False,
        capsules: Mapping[str, ArrayLike] | None = None,
    ) -> Character: ...
    def copy(self) -> Armature: ...
    def __copy__(self) -> Armature: ...
    def __deepcopy__(self, memo: object, /) -> Armature: ...

@final
class LoopReport:
    @property
    def kept(self) -> tuple[float, float]: ...
    @property
    def added_frame(self) -> bool: ...
    @property
    def drift(self) -> float: ...
    @property
    def flattened(self) -> float: ...
    @property
    def rise(self) -> float: ...
    @property
    def is_in_place(self) -> bool: ...
    @property
    def velocity(self) -> tuple[float, float, float]: ...
    @property
    def speed(self) -> float: ...
    @property
    def turn(self) -> float: ...

@final
class RetargetReport:
    @property
    def clips(self) -> list[str]: ...
    @property
    def pairs(self) -> list[tuple[str, str]]: ...
    @property
    def left_out(self) -> list[str]: ...
    @property
    def scale(self) -> float: ...

@final
class Character:
    @property
    def name(self) -> str: ...
    @property
    def fingerprint(self) -> int: ...
    @property
    def up_axis(self) -> _Axis: ...
    @property
    def bones(self) -> list[str]: ...
    @property
    def capsules(self) -> _Floats: ...
    @property
    def capsule_bones(self) -> list[str]: ...
    @property
    def parents(self) -> NDArray[np.int64]: ...
    @property
    def clips(self) -> list[str]: ...
    @property
    def palette_len(self) -> int: ...
    @property
    def meshes(self) -> list[Mesh]: ...
    @property
    def indices(self) -> NDArray[np.uint32]: ...
    def clip_duration(self, clip: str) -> float: ...
    def clip_markers(self, clip: str) -> list[tuple[str, float]]: ...
    def to_bytes(self) -> bytes: ...
    @staticmethod
    def from_bytes(data: ReadableBuffer) -> Character: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Mesh:
    @property
    def name(self) -> str: ...
    @property
    def is_visible(self) -> bool: ...
    @property
    def positions(self) -> _Floats: ...
    @property
    def normals(self) -> _Floats | None: ...
    @property
    def tex_coords(self) -> _Floats | None: ...
    @property
    def colors(self) -> _Floats | None: ...
    @property
    def indices(self) -> NDArray[np.uint32]: ...
    def lod_indices(self, lod: int) -> NDArray[np.uint32]: ...
    @property
    def joints(self) -> NDArray[np.uint32]: ...
    @property
    def weights(self) -> _Floats: ...
    @property
    def base_color(self) -> tuple[float, float, float, float]: ...
    @property
    def texture(self) -> bytes | None: ...
    @property
    def alpha_mode(self) -> Literal["opaque", "mask", "blend"]: ...
    @property
    def alpha_cutoff(self) -> float | None: ...

@final
class Gait:
    def __new__(cls, character: Character, clips: _Names) -> Self: ...
    @property
    def paces(self) -> list[float]: ...
    def cycle_time(self, pace: float) -> float: ...

@final
class Mask:
    def __new__(cls, character: Character, branches: dict[str, float]) -> Self: ...
    @property
    def weights(self) -> list[float]: ...

@final
class Legs:
    def __new__(cls, character: Character, *, locks: bool = True) -> Self: ...

@final
class Gaze:
    def __new__(
        cls, character: Character, head: str | None = None, *, limits: Sequence[float] | None = None
    ) -> Self: ...

@final
class Limb:
    def __new__(cls, character: Character, tip: str) -> Self: ...

@final
class StateMachine:
    def __new__(
        cls, character: Character, states: Sequence[State], transitions: Sequence[Transition]
    ) -> Self: ...
    @property
    def states(self) -> list[str]: ...
    def state(self, name: str) -> int: ...

@final
class Crowd:
    def __new__(cls, *, origin: ArrayLike | None = None) -> Self: ...
    @property
    def origin(self) -> NDArray[np.float64]: ...
    @overload
    def spawn(
        self,
        character: Character,
        placements: Sequence[float] | None = None,
        *,
        up: _Axis | None = None,
    ) -> np.uint64: ...
    @overload
    def spawn(
        self,
        character: Character,
        placements: Sequence[ArrayLike] | NDArray[Any],
        *,
        up: _Axis | None = None,
    ) -> NDArray[np.uint64]: ...
    def despawn(self, instances: _Handles) -> None: ...
    def advance(self, seconds: float) -> None: ...
    @property
    def instances(self) -> NDArray[np.uint64]: ...
    @property
    def characters(self) -> list[Character]: ...
    def character(self, instance: _Handle) -> Character: ...
    def set_character(self, instances: _Handles, character: Character) -> None: ...
    def checksum(self) -> int: ...
    def to_bytes(self) -> bytes: ...
    @staticmethod
    def from_bytes(
        data: ReadableBuffer, characters: Sequence[Character], *, by_name: bool = False
    ) -> Crowd: ...
    def copy(self) -> Crowd: ...
    def __copy__(self) -> Crowd: ...
    def __deepcopy__(self, memo: object, /) -> Crowd: ...
    def __len__(self) -> int: ...
    def __contains__(self, instance: object, /) -> bool: ...

    # Playing.
    def play(
        self,
        instances: _Handles,
        clip: str | Gait | Iterable[str | Gait],
        *,
        loop: _Loop = False,
        pace: ArrayLike | None = None,
        speed: ArrayLike = 1.0,
        start: ArrayLike | None = None,
        in_phase: bool = False,
        random_phase: bool = False,
        fade: float = 0.0,
        fade_out: float | None = None,
        layer: int = 0,
    ) -> None: ...
    def blend(
        self,
        instances: _Handles,
        clips: Iterable[str | Gait],
        weights: ArrayLike,
        *,
        loop: _Loop = False,
        pace: ArrayLike | None = None,
        speed: ArrayLike = 1.0,
        start: ArrayLike | None = None,
        in_phase: bool = False,
        random_phase: bool = False,
        fade: float = 0.0,
        layer: int = 0,
    ) -> None: ...
    def stop(self, instances: _Handles, *, fade: float = 0.0, layer: int = 0) -> None: ...
    def set_weights(self, instances: _Handles, weights: ArrayLike, *, layer: int = 0) -> None: ...
    def set_speed(self, instances: _Handles, speed: ArrayLike, *, layer: int = 0) -> None: ...
    def seek(self, instances: _Handles, time: ArrayLike, *, layer: int = 0) -> None: ...
    def set_pace(self, instances: _Handles, pace: ArrayLike, *, seconds: float = 0.0) -> None: ...
    def playing(self, instance: _Handle, *, layer: int = 0) -> list[Playing]: ...
    def events(self) -> NDArray[np.void]: ...

    # State machines.
    def play_machine(
        self, instances: _Handles, machine: StateMachine, *, fade: float = 0.0, layer: int = 0
    ) -> None: ...
    def trigger(self, instances: _Handles, name: str, *, layer: int = 0) -> None: ...
    def set_parameter(
        self, instances: _Handles, name: str, values: ArrayLike, *, layer: int = 0
    ) -> None: ...
    def state(self, instances: _Handles, *, layer: int = 0) -> NDArray[np.int64]: ...

    # Hit shapes.
    def raycast(
        self,
        origins: ArrayLike,
        directions: ArrayLike,
        *,
        max_distance: ArrayLike = ...,
        radius: ArrayLike = 0.0,
        ignore: _Handles | None = None,
        ahead: float = 0.0,
    ) -> NDArray[np.void]: ...
    def capsules(self, instances: _Handles) -> _Floats: ...

    # Layers.
    def set_layer(
        self,
        instances: _Handles,
        layer: int,
        *,
        weight: ArrayLike = 1.0,
        mask: Mask | None = None,
        additive: bool = False,
        model_space: bool = False,
    ) -> None: ...
    def remove_layer(self, instances: _Handles, layer: int) -> None: ...
    def set_override(
        self,
        instances: _Handles,
        bone: str,
        *,
        translation: ArrayLike | None = None,
        rotation: ArrayLike | None = None,
        scale: ArrayLike | None = None,
        offset: bool = False,
        weight: ArrayLike = 1.0,
    ) -> None: ...
    def remove_override(self, instances: _Handles, bone: str) -> None: ...

    # Placing.
    def set_placement(
        self, instances: _Handles, placements: ArrayLike, *, up: _Axis | None = None
    ) -> None: ...
    def placement(self, instances: _Handles | None = None, *, out: _Out = None) -> _Floats: ...
    def root_motion(self, instances: _Handles | None = None, *, out: _Out = None) -> _Floats: ...
    def set_follows_root_motion(self, instances: _Handles, follow: bool = True) -> None: ...
    def walk_to(
        self,
        instances: _Handles,
        positions: ArrayLike,
        seconds: float,
        *,
        headings: ArrayLike | None = None,
        velocities: ArrayLike | None = None,
    ) -> int: ...
    def set_velocity(
        self, instances: _Handles, velocity: ArrayLike, *, seconds: float = 0.0
    ) -> None: ...
    def set_stride(self, instances: _Handles, factor: ArrayLike) -> None: ...
    def set_turn_rate(self, instances: _Handles, rate: ArrayLike) -> None: ...
    def set_seed(self, instances: _Handles, seed: ArrayLike) -> None: ...
    def mount(
        self,
        riders: _Handles,
        hosts: _Handles,
        bone: str,
        *,
        offset: ArrayLike | None = None,
        upright: bool = False,
        in_place: bool = False,
        inherit_scale: bool = True,
    ) -> None: ...
    def dismount(self, instances: _Handles) -> None: ...
    def dismount_upright(self, instances: _Handles, *, up: _Axis | None = None) -> None: ...
    @overload
    def host(self, instances: _Handle) -> np.uint64: ...
    @overload
    def host(
        self, instances: Sequence[_Handle] | NDArray[np.integer[Any]]
    ) -> NDArray[np.uint64]: ...
    def riders(self, host: _Handle) -> NDArray[np.uint64]: ...

    # Goals.
    def set_legs(self, instances: _Handles, legs: Legs) -> None: ...
    def remove_legs(self, instances: _Handles) -> None: ...
    @overload
    def plant_feet(
        self, ground: float | _Ground | None = None, *, with_instances: Literal[False] = False
    ) -> None: ...
    @overload
    def plant_feet(self, ground: _GroundOfEach, *, with_instances: Literal[True]) -> None: ...
    def look_at(
        self, instances: _Handles, gaze: Gaze, points: ArrayLike, *, seconds: float = 0.0
    ) -> None: ...
    def look_away(self, instances: _Handles, gaze: Gaze, *, seconds: float = 0.0) -> None: ...
    def reach(
        self,
        instances: _Handles,
        limb: Limb,
        points: ArrayLike,
        *,
        pinned: str | None = None,
        host: _Handles | None = None,
        rotation: ArrayLike | None = None,
        fade: float = 0.0,
        weight: ArrayLike = 1.0,
        soft: float = 0.0,
        pole: ArrayLike | None = None,
    ) -> None: ...
    def let_go(self, instances: _Handles, limb: Limb, *, fade: float = 0.0) -> None: ...
    def tilt_to(self, instances: _Handles, normals: ArrayLike, *, seconds: float = 0.0) -> None: ...

    # Posing.
    def palettes(
        self,
        instances: _Handles | None = None,
        *,
        out: _Out = None,
        ahead: float = 0.0,
        detail: int = 0,
        model_space: bool = False,
    ) -> _Floats: ...
    def palette_ranges(self, instances: _Handles | None = None) -> NDArray[np.int64]: ...
    def bones(
        self,
        instances: _Handles | None = None,
        *,
        out: _Out = None,
        ahead: float = 0.0,
        detail: int = 0,
        model_space: bool = False,
    ) -> _Floats: ...
    def vertices(
        self,
        instances: _Handles | None = None,
        *,
        mesh: int | None = None,
        out: _Out = None,
        ahead: float = 0.0,
        detail: int = 0,
        model_space: bool = False,
    ) -> _Floats: ...
    def bone(self, instances: _Handles, bone: _Names, *, out: _Out = None) -> _Floats: ...
    def draw_list(
        self,
        instances: _Handles | None = None,
        *,
        camera: ArrayLike | None = None,
        height: int = 1080,
        lods_from: ArrayLike | None = None,
        margin: float = 0.0,
        compact: bool = False,
        ahead: float = 0.0,
        share: float | None = None,
        share_from: int | None = None,
        without_goals_from: int | None = None,
        without_overrides_from: int | None = None,
        without_layers_from: int | None = None,
    ) -> DrawList: ...
    def tight_bounds(
        self, instances: _Handles | None = None, *, margin: float = 0.0, out: _Out = None
    ) -> _Floats: ...

@final
class Studio:
    def __new__(
        cls,
        size: tuple[int, int],
        azimuth: float,
        elevation: float,
        zoom: float,
        follow: bool,
        eye: ArrayLike | None,
        target: ArrayLike,
        field_of_view: float,
        up: _Axis | None,
        ground: bool,
        limits: bool,
        lods: bool,
    ) -> Self: ...
    def survey_frame(self, crowd: Crowd) -> None: ...
    def choose_cameras(self, step: float) -> None: ...
    def paint(self, crowd: Crowd, frame: int) -> NDArray[np.uint8]: ...

@final
class Film:
    def __new__(cls, path: str | os.PathLike[str]) -> Self: ...
    def use_colors_of(self, studio: Studio, crowd: Crowd, frame: int) -> None: ...
    def add(self, studio: Studio, crowd: Crowd, frame: int, seconds: float) -> None: ...
    def finish(self) -> None: ...
