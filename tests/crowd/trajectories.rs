//! Replaying rows of positions.

use std::f64::consts::FRAC_PI_2;
use std::sync::LazyLock;

use cavalcade::{
    Affine, BodyShape, Character, Crowd, ErrorKind, Gait, Mount, Replay, TrajectoryRow,
};
use glam::{DVec2, Vec3};

use crate::stage::{assert_close, assert_refused};

fn body_of_height(height: f64) -> (Character, Gait) {
    let mut body = cavalcade::load("data/pedestrian.glb").unwrap();
    body.retain_clips(|clip| ["Idle", "Walk"].contains(&clip.name()));
    body.reshape(&BodyShape::new().height(height)).unwrap();
    body.make_gait(&["Idle", "Walk"]).unwrap();
    let body = body.bake().unwrap();
    (body.clone(), Gait::named(&body, &["Idle", "Walk"]).unwrap())
}

static BODY: LazyLock<[(Character, Gait); 1]> = LazyLock::new(|| [body_of_height(1.0)]);

fn row(id: i64, time: f64, x: f64, y: f64) -> TrajectoryRow {
    TrajectoryRow { id, time, position: [x, y], ..Default::default() }
}

struct Played(Replay, Crowd);

impl Played {
    fn new(rows: &[TrajectoryRow]) -> Self {
        let replay = Replay::new(rows, &*BODY).unwrap();
        let crowd = Crowd::with_origin(replay.origin()).unwrap();
        Self(replay, crowd)
    }

    fn ids_at(&mut self, time: f64) -> Vec<i64> {
        self.0.seek(&mut self.1, time).unwrap();
        assert_eq!(self.1.len(), self.0.people().len());
        self.0.people().map(|it| it.id()).collect()
    }

    /// The first person's.
    fn placement_at(&mut self, time: f64) -> Affine {
        self.ids_at(time);
        self.1.placement(self.0.people().next().unwrap().instance()).unwrap()
    }

    fn bone(&self, name: &str) -> Vec3 {
        let instance = self.0.people().next().unwrap().instance();
        self.1.bone(instance, BODY[0].0.bone(name).unwrap()).unwrap().translation().into()
    }
}

#[test]
fn one_row_a_second_on_a_map_gives_a_smooth_walk_at_any_frame_rate() {
    let on_circle = |time: f64| [5e5 + 5.0 * (time / 4.0).cos(), 6e6 + 5.0 * (time / 4.0).sin()];
    let rows = (0..=12)
        .rev()
        .map(f64::from)
        .map(|time| TrajectoryRow { position: on_circle(time), ..row(1, time, 0.0, 0.0) });
    for fps in [1, 10, 60, 240] {
        let mut played = Played::new(&Vec::from_iter(rows.clone()));
        let [east, _, south] = played.1.origin();
        for time in (fps..=11 * fps).map(|it| f64::from(it) / f64::from(fps)) {
            let (placement, [x, y]) = (played.placement_at(time), on_circle(time));
            let wanted = Vec3::new((x - east) as f32, 0.0, (-y - south) as f32);
            assert!(wanted.distance(placement.translation().into()) < 0.04, "at {time}");
            let way = Vec3::new(-(time / 4.0).sin() as f32, 0.0, -(time / 4.0).cos() as f32);
            assert!(way.dot(placement.axes()[2].into()) > 0.98, "at {time}");
            assert_close(played.0.people().next().unwrap().speed(), 1.25, 0.05);
        }
    }
}

#[test]
fn a_corner_is_taken_alike_however_the_map_is_turned_and_a_stop_is_not_passed() {
    let corner = [[0.0, 0.0], [1.3, 0.0], [1.3, 1.3], [1.3, 1.4]];
    let [straight, turned] = [0.0, 0.7].map(|angle| {
        let points = corner.map(|it| DVec2::from_angle(angle).rotate(it.into()));
        let rows =
            Vec::from_iter((0..).zip(points).map(|(time, it)| row(1, f64::from(time), it.x, it.y)));
        let mut played = Played::new(&rows);
        Vec::from_iter((0..=30).map(|frame| {
            let [x, _, z] = played.placement_at(f64::from(frame) / 10.0).translation();
            let point = DVec2::from_angle(-angle).rotate(DVec2::new(x.into(), (-z).into()));
            point.extend(played.0.people().next().unwrap().speed())
        }))
    });
    assert!(straight.iter().zip(turned).all(|(a, b)| a.abs_diff_eq(b, 1e-4)));
    assert!(straight[10].z > 0.9 && straight.iter().all(|it| it.y < 1.401 && it.x < 1.42));
}

#[test]
fn short_gaps_and_waits_are_bridged_and_others_are_absences() {
    let steady = (0..100).map(|it| row(9, 50.0 + f64::from(it) / 10.0, f64::from(it) / 10.0, 0.0));
    let gaps = [(1, 2.0, 2.0), (2, 8.0, 8.0), (3, 8.0, 0.3), (4, 2.0, 40.0)];
    let gaps = gaps.map(|(id, seconds, x)| [row(id, 0.0, 0.0, 0.0), row(id, seconds, x, 0.0)]);
    let mut played = Played::new(&Vec::from_iter(gaps.into_iter().flatten().chain(steady)));
    let present =
        [-1.0, 0.0, 1.0, 2.0, 5.0, 8.0, 20.0, 59.9, 1.0, 1e300].map(|it| played.ids_at(it));
    let wanted: [&[i64]; 10] =
        [&[], &[1, 2, 3, 4], &[1, 3], &[1, 3, 4], &[3], &[3, 2], &[], &[9], &[1, 3], &[]];
    assert_eq!(present, wanted);
}

#[test]
fn headings_turn_people_and_feet_follow_a_ramp() {
    let rows = (0..=6)
        .map(f64::from)
        .map(|it| TrajectoryRow { floor_height: 3.0 + it / 4.0, ..row(1, it, it, 0.0) });
    let rows = Vec::from_iter(rows);
    let mut played = Played::new(&rows);
    let mut lowest = f32::INFINITY;
    for frame in 30..150 {
        played.ids_at(f64::from(frame) / 30.0);
        let clearance = |name| played.bone(name).y - (3.0 + played.bone(name).x / 4.0);
        lowest = lowest.min(clearance("Toe.L")).min(clearance("Toe.R"));
        assert!(clearance("Toe.L").min(clearance("Toe.R")) < 0.15);
    }
    assert_close(lowest.into(), 0.02, 0.04);

    let sideways =
        Vec::from_iter(rows.iter().map(|&it| TrajectoryRow { heading: Some(FRAC_PI_2), ..it }));
    assert!(Played::new(&sideways).placement_at(3.0).axes()[2][2] < -0.999);
}

#[test]
fn a_copy_of_both_goes_on_alike() {
    let mut played =
        Played::new(&[row(1, 0.0, 0.0, 0.0), row(1, 2.0, 2.0, 1.0), row(2, 1.5, 0.0, 0.0)]);
    played.ids_at(1.0);
    let saved = Crowd::from_bytes(&played.1.to_bytes(), &[BODY[0].0.clone()]).unwrap();
    let mut copy = Played(played.0.clone(), saved);
    assert_eq!((copy.ids_at(1.5), copy.1.checksum()), (played.ids_at(1.5), played.1.checksum()));
}

#[test]
fn bad_rows_and_calls_are_refused() {
    let refuse = |rows: &[_], naming| {
        assert_refused(Replay::new(rows, &*BODY), ErrorKind::InvalidArgument, naming)
    };
    refuse(&[], "no rows");
    refuse(&[row(1, 0.0, 0.0, 0.0), row(2, 0.0, f64::NAN, 0.0)], "row 1, for person 2");
    refuse(&[row(1, 0.0, 0.0, 0.0), row(1, 0.0, 1.0, 0.0)], "two places");
    refuse(&[row(1, 0.0, 0.0, 0.0), row(1, 0.1, 13.0, 0.0)], "130 m/s");
    let waits = (0..100).map(|it| row(1, f64::from(it), 130.0 * f64::from(it.min(3)), 0.0));
    refuse(&Vec::from_iter(waits), "130 m/s");
    let mismatch = [(body_of_height(0.5).0, BODY[0].1.clone())];
    assert_refused(Replay::new(&[row(1, 0.0, 0.0, 0.0)], &mismatch), ErrorKind::WrongCharacter, "");

    let Played(mut replay, mut crowd) =
        Played::new(&[row(1, 0.0, 5e5, 0.0), row(1, 1.0, 5e5, 0.0)]);
    assert_refused(replay.seek(&mut Crowd::new(), 0.0), ErrorKind::InvalidArgument, "origin");
    replay.seek(&mut crowd, 0.0).unwrap();
    let (person, other) =
        (replay.people().next().unwrap(), crowd.spawn(&BODY[0].0, Affine::IDENTITY).unwrap());
    crowd.mount(person.instance(), other, Mount::on(BODY[0].0.bone("Head").unwrap())).unwrap();
    let checksum = crowd.checksum();
    assert_refused(replay.seek(&mut crowd, 0.5), ErrorKind::InvalidArgument, "person 1 is mounted");
    assert_eq!(crowd.checksum(), checksum);
}
