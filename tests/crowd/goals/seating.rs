use cavalcade::{Axis, Bone, Mount, Transform};

use super::*;

/// As exporters leave them: a hundred times too large, on its face, and mirrored for good measure.
fn odd_horse(scale: [f32; 3]) -> (Solo, Instance, Mount) {
    let rig = Transform::IDENTITY.with_axis_angle([1.0, 0.0, 0.0], -1.57).with_scale(scale);
    let torso =
        Transform::from_translation([0.0, 0.002, 0.015]).with_axis_angle([0.6, 0.0, 0.8], 2.0);
    let bones =
        [Bone::new("rig").with_rest(rig), Bone::new("torso").with_parent(0).with_rest(torso)];
    let horse = Armature::new("horse", bones).unwrap().bake().unwrap();
    let standing =
        Transform::from_translation([3.0, 0.0, 1.0]).with_axis_angle([0.0, 1.0, 0.0], 0.7);
    let mut knight =
        Solo::new(&KNIGHT, Transform::from_translation([2.0, 0.0, 2.0]).with_scale([1.1; 3]));
    let steed = knight.crowd.spawn(&horse, standing).unwrap();
    (knight, steed, Mount::on(horse.bone("torso").unwrap()))
}

fn each_way(test: impl Fn(Solo, Instance, Mount)) {
    for scale in [[100.0; 3], [-100.0, 100.0, 100.0], [100.0, 50.0, 80.0]] {
        for inherit_scale in [true, false] {
            let (knight, steed, mount) = odd_horse(scale);
            test(knight, steed, mount.inherit_scale(inherit_scale));
        }
    }
}

#[test]
fn an_upright_rider_has_the_hosts_axes_and_size() {
    each_way(|mut knight, steed, mount| {
        let lift = Affine::from_translation([0.0, 0.25, 0.0]);
        knight.crowd.mount(knight.who, steed, mount.upright().offset(lift)).unwrap();
        let [rider, horse] =
            [knight.who, steed].map(|it| Affine3A::from(knight.crowd.placement(it).unwrap()));
        assert!(rider.matrix3.abs_diff_eq(horse.matrix3, 1e-5), "{rider}");
        assert_at(
            rider.translation,
            bone(&knight.crowd, steed, "torso").translation + glam::Vec3A::Y * 0.25,
            1e-5,
        );
    });
}

#[test]
fn a_rider_who_mounts_in_place_does_not_move() {
    each_way(|mut knight, steed, mount| {
        let before = knight.bone("Head");
        knight.crowd.mount(knight.who, steed, mount.in_place()).unwrap();
        assert!(knight.bone("Head").abs_diff_eq(before, 1e-4));
        assert_eq!(knight.crowd.host(knight.who).unwrap().unwrap().0, steed);
    });
}

#[test]
fn a_rider_whose_horse_died_on_its_side_is_dismount_upright() {
    for (roll, despawns) in [(1.7, true), (1.7, false), (std::f32::consts::PI, false)] {
        let (mut knight, steed, mount) = odd_horse([100.0; 3]);
        knight
            .crowd
            .mount(
                knight.who,
                steed,
                mount.upright().offset(Transform::IDENTITY.with_scale([1.1; 3])),
            )
            .unwrap();
        let heading = Affine::from_axis_angle(feet::UP, 0.7);
        knight
            .crowd
            .set_placement(steed, heading * Affine::from_axis_angle([0.0, 0.0, 1.0], roll))
            .unwrap();
        let place = knight.crowd.placement(knight.who).unwrap().translation();
        if despawns {
            knight.crowd.despawn(steed).unwrap();
        }
        knight.crowd.dismount_upright(knight.who, Axis::Y).unwrap();
        let want = Affine::from_translation(place)
            * heading
            * Transform::IDENTITY.with_scale([1.1; 3]).into();
        assert!(
            Affine3A::from(knight.crowd.placement(knight.who).unwrap())
                .abs_diff_eq(want.into(), 1e-4)
        );
        assert_eq!(knight.crowd.host(knight.who).unwrap(), None);
    }
}

#[test]
fn a_seat_of_no_size_cannot_be_undone() {
    let (knight, steed, mount) = odd_horse([0.0; 3]);
    for mount in [mount.upright(), mount.in_place()] {
        knight.assert_refuses(ErrorKind::InvalidArgument, "scaled to nothing", |it| {
            it.mount(knight.who, steed, mount)
        });
    }
}
