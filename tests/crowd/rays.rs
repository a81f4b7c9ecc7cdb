//! Hit shapes, and rays that are cast at them.

use cavalcade::ErrorKind::*;
use cavalcade::*;

use crate::stage::*;

/// A trunk of radius 0.25 up to 1.75, and a ball of radius 0.1 on the hand, which swings.
fn dummy() -> Character {
    let trunk = Capsule::new([0.0, -0.75, 0.0], [0.0, 0.5, 0.0], 0.25);
    let options = BakeOptions::new().with_capsules("hips", [trunk]);
    let options = options.with_capsules("hand", [Capsule::new([0.0; 3], [0.0; 3], 0.1)]);
    figure([swing()]).bake_with(&options).unwrap()
}

fn cast(crowd: &Crowd, ray: Ray) -> Option<(Instance, usize, f32)> {
    let hit = Evaluator::new().ray_caster(crowd, 0.0).unwrap().cast(ray).unwrap()?;
    Some((hit.instance(), hit.bone().index(), (hit.distance() * 1e4).round() / 1e4))
}

fn from_the_front(x: f32, y: f32) -> Ray {
    Ray::new([x, y, 10.0], [0.0, 0.0, -3.0])
}

#[test]
fn rays_and_spheres_give_the_instance_the_bone_and_the_distance() {
    let mut crowd = Crowd::new();
    let [far, near] = [-5.0, 0.0].map(|z| crowd.spawn(&dummy(), at(0.0, 0.0, z)).unwrap());
    assert_eq!(cast(&crowd, from_the_front(0.0, 1.0)), Some((near, 0, 9.75)));
    assert_eq!(cast(&crowd, from_the_front(0.15, 1.0)), Some((near, 0, 9.8)));
    assert_eq!(cast(&crowd, from_the_front(0.0, 1.7)), Some((near, 0, 9.85)));
    assert_eq!(cast(&crowd, from_the_front(1.0, 1.0)), Some((near, 1, 9.9)));
    assert_eq!(cast(&crowd, from_the_front(0.4, 1.0)), None);
    assert_eq!(cast(&crowd, from_the_front(0.4, 1.0).radius(0.25)), Some((near, 0, 9.7)));
    assert_eq!(cast(&crowd, from_the_front(0.0, 1.0).max_distance(9.7)), None);
    assert_eq!(cast(&crowd, from_the_front(0.0, 1.0).ignoring(near)), Some((far, 0, 14.75)));
    assert_eq!(cast(&crowd, Ray::new([0.0, 9.0, 0.0], [0.0, -1.0, 0.0])), Some((near, 0, 7.25)));
    assert_eq!(cast(&crowd, Ray::new([0.0, 1.0, 0.1], [0.0, 0.0, 1.0])), Some((near, 0, 0.0)));
    assert_eq!(cast(&crowd, Ray::new([0.0, 1.0, 0.3], [0.0, 0.0, 1.0])), None);
    assert_eq!(cast(&Crowd::new(), from_the_front(0.0, 1.0)), None);
}

#[test]
fn a_capsule_is_hit_end_on_at_a_slant_and_from_inside_at_any_scale() {
    for scale in [1e-12, 1.0, 1e12] {
        let mut crowd = Crowd::new();
        let placement = glam::Affine3A::from_scale(glam::Vec3::splat(scale)).to_cols_array();
        crowd.spawn(&dummy(), Affine::from(placement)).unwrap();
        let mut evaluator = Evaluator::new();
        let caster = evaluator.ray_caster(&crowd, 0.0).unwrap();
        for (origin, direction, wanted) in [
            ([0.0, 3.0, 0.0], [0.0, -1.0, 0.0], Some(1.25)),
            ([0.0, -3.0, 0.15], [0.0, 1.0, 0.0], Some(3.05)),
            ([0.0, -3.0, 0.15], [0.0, 1.0, 1e-7], Some(3.05)),
            ([0.0, 3.0, 0.26], [0.0, -1.0, 0.0], None),
            ([0.0, 5.0, 3.25], [0.0, -4.0, -3.0], Some(5.0)),
            ([0.0, 1.0, 0.24], [0.0, 0.0, 1.0], Some(0.0)),
            ([0.0, 1.0, 0.26], [0.0, 0.0, 1.0], None),
        ] {
            let hit = caster.cast(Ray::new(origin.map(|it: f32| it * scale), direction)).unwrap();
            let distance = hit.map(|it| (it.distance() / scale * 1e4).round() / 1e4);
            assert_eq!(distance, wanted, "from {origin:?} at a scale of {scale}");
        }
    }
}

#[test]
fn a_ray_that_is_nearly_parallel_to_a_capsule_hits_its_side() {
    let mut crowd = Crowd::new();
    let target = crowd.spawn(&dummy(), Affine::IDENTITY).unwrap();
    for step in 0..40 {
        let z = 0.2002 + step as f32 * 1e-6;
        let (_, _, distance) = cast(&crowd, Ray::new([0.15, 3.0, z], [0.0, -1.0, -1e-4])).unwrap();
        assert!((distance - (z - 0.2) * 1e4).abs() < 0.03, "from {z}: {distance}");
        let leaving = Ray::new([0.15, 1.4, z - 2.9e-4], [0.0, -1.0, 1e-4]);
        assert_eq!(cast(&crowd, leaving), Some((target, 0, 0.0)));
    }
}

#[test]
fn a_ray_from_inside_two_capsules_hits_the_same_one_in_any_direction() {
    let ball = |radius| [Capsule::new([0.0; 3], [0.0; 3], radius)];
    let options = BakeOptions::new().with_capsules("hips", ball(0.6));
    let character = figure([swing()]).bake_with(&options.with_capsules("hand", ball(0.6))).unwrap();
    let mut crowd = Crowd::new();
    let target = crowd.spawn(&character, Affine::IDENTITY).unwrap();
    for x in [-1.0, 1.0] {
        assert_eq!(cast(&crowd, Ray::new([0.5, 1.0, 0.0], [x, 0.0, 0.0])), Some((target, 0, 0.0)));
    }
}

#[test]
fn riders_are_hit_and_a_shooter_ignores_its_whole_group() {
    let (character, mut crowd) = (dummy(), Crowd::new());
    let [host, rider] = [(); 2].map(|()| crowd.spawn(&character, Affine::IDENTITY).unwrap());
    let doubled = Transform::IDENTITY.with_scale([2.0; 3]);
    crowd.mount(rider, host, Mount::on(character.bone("hand").unwrap()).offset(doubled)).unwrap();
    assert_eq!(cast(&crowd, from_the_front(3.0, 3.0)), Some((rider, 1, 9.8)));
    assert_eq!(cast(&crowd, from_the_front(0.0, 1.0).ignoring(rider)), None);

    let mut capsules = [Capsule::default(); 2];
    crowd.capsules(rider, &mut capsules).unwrap();
    assert_eq!(capsules[0], Capsule::new([1.0, 1.5, 0.0], [1.0, 4.0, 0.0], 0.5));
    assert_refused(crowd.capsules(rider, &mut capsules[1..]), InvalidArgument, "2 capsules");
}

#[test]
fn a_caster_can_look_ahead_and_far_from_the_origin() {
    let (character, mut crowd) = (dummy(), Crowd::new());
    let it = crowd.spawn(&character, at(100_000.0, 0.0, 0.0)).unwrap();
    crowd.play(it, Play::new(character.clip("swing").unwrap())).unwrap();
    let raised = from_the_front(100_000.5, 1.0 + 0.75_f32.sqrt());
    assert_eq!(cast(&crowd, raised), None);
    let hit = Evaluator::new().ray_caster(&crowd, 0.5).unwrap().cast(raised).unwrap();
    assert_close(hit.unwrap().distance().into(), 9.9, 1e-4);
}

#[test]
fn a_kept_tree_gives_the_hits_of_a_new_one_on_any_number_of_threads() {
    let (character, mut crowd, mut kept) = (dummy(), Crowd::new(), Evaluator::new());
    let random = &mut fastrand::Rng::with_seed(1);
    let mut place = || [random.f32() * 40.0, 0.0, random.f32() * 40.0];
    // Many start in one place, where only the index tells hits apart.
    let mut all = crowd.spawn_bulk(&character, &[Affine::IDENTITY; 3000]).unwrap();
    for round in 0..6 {
        let rays = Vec::from_iter((0..1200).map(|_| {
            let ([x, _, z], [to_x, _, to_z]) = (place(), place());
            Ray::new(
                [x, 1.0, z],
                [to_x * round as f32 / 5.0 - x, 0.0, to_z * round as f32 / 5.0 - z],
            )
        }));
        let mut hits = [vec![None; rays.len()], vec![None; rays.len()]];
        on_threads(3, || kept.ray_caster(&crowd, 0.0)?.cast_bulk(&rays, &mut hits[0])).unwrap();
        on_threads(1, || Evaluator::new().ray_caster(&crowd, 0.0)?.cast_bulk(&rays, &mut hits[1]))
            .unwrap();
        assert!(hits[0] == hits[1] && hits[0].iter().flatten().count() > 1000);
        assert!(round > 0 || hits[0].iter().flatten().all(|it| it.instance() == all[0]));
        for &it in all.iter().step_by([1, 500, 2][round % 3]) {
            crowd.set_placement(it, Affine::from_translation(place())).unwrap();
        }
        if round == 3 {
            crowd.despawn(all.swap_remove(5)).unwrap();
        }
    }
}

#[test]
fn only_corrections_are_part_of_a_character() {
    let (corrected, plain) = (dummy(), figure([swing()]).bake().unwrap());
    let loaded = Character::from_bytes(&corrected.to_bytes()).unwrap();
    assert!(loaded.capsules().eq(corrected.capsules()) && loaded != plain);
    assert!(plain.capsules().len() > 0);
    let bare = figure([]).bake_with(&BakeOptions::new().with_capsules("hips", [])).unwrap();
    assert_eq!(bare.capsules().len(), 0);

    let with = |bone, radius| {
        BakeOptions::new().with_capsules(bone, [Capsule::new([0.0; 3], [0.0; 3], radius)])
    };
    assert_refused(figure([]).bake_with(&with("hip", 1.0)), UnknownName, "hips");
    assert_refused(figure([]).bake_with(&with("hips", f32::NAN)), InvalidArgument, "radius");
}

#[test]
fn a_bad_ray_is_named() {
    let (crowd, mut evaluator, good) = (Crowd::new(), Evaluator::new(), from_the_front(0.0, 0.0));
    let caster = evaluator.ray_caster(&crowd, 0.0).unwrap();
    for (bad, naming) in [
        (Ray::new([f32::NAN; 3], [1.0; 3]), "origin"),
        (Ray::new([0.0; 3], [f32::INFINITY; 3]), "direction"),
        (Ray::new([0.0; 3], [0.0; 3]), "direction is zero"),
        (good.radius(-1.0), "radius"),
        (good.max_distance(f32::NAN), "maximum distance"),
    ] {
        let naming = format!("entry 1: the ray's {naming}");
        assert_refused(caster.cast_bulk(&[good, bad], &mut [None; 2]), InvalidArgument, &naming);
    }
}

#[test]
fn a_ray_passes_through_whoever_its_filter_rejects_and_still_hits_their_riders() {
    let (dummy, mut crowd) = (dummy(), Crowd::new());
    let [far, near, rider] =
        [-5.0, 0.0, 0.0].map(|z| crowd.spawn(&dummy, at(0.0, 0.0, z)).unwrap());
    let behind = Mount::on(dummy.bone("hips").unwrap()).offset(at(0.0, -1.0, -2.0));
    crowd.mount(rider, near, behind).unwrap();
    let mut evaluator = Evaluator::new();
    let caster = evaluator.ray_caster(&crowd, 0.0).unwrap();
    let first = |ghosts: &[Instance]| {
        let hit = caster.cast_where(from_the_front(0.0, 1.0), |it| !ghosts.contains(&it));
        hit.unwrap().map(|it| it.instance())
    };
    assert_eq!([first(&[rider]), first(&[near])], [Some(near), Some(rider)]);
    assert_eq!([first(&[near, rider]), first(&[near, rider, far])], [Some(far), None]);
}
