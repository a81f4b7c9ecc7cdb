//! Playback against a naive model, and the kernel against the scalar reference, on random armatures
//! and random histories, at every SIMD level that the CPU has.

mod armatures;
mod bounds;
mod camera;
#[cfg(feature = "gltf")]
mod cavalry;
mod checks;
mod foot_ik;
mod gaits;
mod goals;
mod history;
mod machines;
mod model;
mod playback;
mod rays;
mod sharing;
mod together;
mod world;

use armatures::{Turns, armature, dancer, kind};
use cavalcade::reference::{Figure, Sample};
use cavalcade::{Affine, BakeOptions, Character, Crowd, Evaluator, Play, Poses, View};
use glam::{DAffine3, DVec3};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use world::World;

/// Seeded, so that every run is the same. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` explore further.
fn config(cases: u32) -> ProptestConfig {
    let (given, set) = (ProptestConfig::default(), |name| std::env::var_os(name).is_some());
    ProptestConfig {
        cases: if set("PROPTEST_CASES") { given.cases } else { cases },
        rng_seed: if set("PROPTEST_RNG_SEED") { given.rng_seed } else { RngSeed::Fixed(7) },
        failure_persistence: None,
        ..given
    }
}

proptest! {
    #![proptest_config(config(96))]

    #[test]
    fn baked_poses_stay_within_the_stated_tolerance(
        armature in armature(Turns::Any),
        large in proptest::bool::weighted(0.3),
        phases in vec(0.0..=1.0, 1..40),
        tolerance in prop_oneof![Just(1e-4), Just(1e-3), Just(1e-2)],
    ) {
        let armature = if large { armatures::with_ballast(armature) } else { armature };
        let character = armature.bake_with(&BakeOptions::new().with_tolerance(tolerance)).unwrap();
        let (mut crowd, mut poses) = (Crowd::new(), Poses::new());
        let clips = character.clip_ids().take(armatures::CLIPS).cycle();
        for (clip, phase) in clips.zip(phases) {
            let instance = crowd.spawn(&character, Affine::IDENTITY).unwrap();
            let time = phase * character.clip_duration(clip).unwrap();
            crowd.play(instance, Play::new(clip).start_at(time)).unwrap();
        }

        let at_rest = Figure::new(&armature, Affine::IDENTITY);
        let rest = Vec::from_iter(at_rest.pose().unwrap()[0].iter().map(DAffine3::from_cols_array));
        let corner = |pick: fn(DVec3, DVec3) -> DVec3| rest.iter().map(|it| it.translation).reduce(pick);
        let size = corner(DVec3::min).unwrap().distance(corner(DVec3::max).unwrap());
        prop_assume!(size > 0.1);
        let longest = |m: &DAffine3| m.x_axis.length().max(m.y_axis.length()).max(m.z_axis.length());

        for mut evaluator in Evaluator::at_every_simd_level() {
            evaluator.plan(&crowd, View::all()).unwrap().write_poses(&mut poses);
            for instance in crowd.instances() {
                let playing = crowd.playing(instance).unwrap();
                let mix = playing.map(|it| Sample::new(Some(it.clip().index()), it.time(), 1.0));
                let exact = at_rest.clone().with_mix(mix).pose().unwrap().remove(0);
                for ((got, exact), rest) in poses.bones(instance).unwrap().zip(exact).zip(&rest) {
                    let (got, exact) = (checks::widen(got), DAffine3::from_cols_array(&exact));
                    let along = size / 10.0 / longest(&exact).max(longest(rest));
                    for probe in [DVec3::ZERO, DVec3::X, DVec3::Y, DVec3::Z].map(|it| it * along) {
                        let error = got.transform_point3(probe).distance(exact.transform_point3(probe));
                        prop_assert!(error <= tolerance * size, "{} of the tolerance", error / tolerance / size);
                    }
                }
            }
        }
    }

    #[test]
    fn any_history_of_a_crowd_matches_the_reference(
        kinds in vec(kind(), 1..4),
        history in history::history(),
    ) {
        let mut world = World::new(kinds);
        for (turn, action) in history.iter().enumerate() {
            world.act(action);
            if turn % 16 == 15 || turn + 1 == history.len() {
                checks::poses_and_palettes_match(&world, 0);
                checks::queries_match_and_bounds_hold(&world);
                checks::check_spheres(&world.crowd, [0.0, 0.0, 0.11, 0.23, 0.47, 0.9, 2.3]);
            }
        }
    }

    #[test]
    fn a_crowd_that_is_saved_and_loaded_at_any_points_has_the_same_bits(
        kinds in vec(kind(), 1..3),
        history in prop_oneof![history::history().boxed(), history::busy_history().boxed()],
        saves in vec(proptest::bool::weighted(0.2), 160),
    ) {
        let reload = |kind: &armatures::Kind| Character::from_bytes(&kind.character.to_bytes());
        let characters = kinds.iter().map(reload).collect::<Result<Vec<_>, _>>().unwrap();
        let [mut kept, mut saved] = [kinds.clone(), kinds].map(World::new);
        for (action, save) in history.iter().zip(saves) {
            kept.act(action);
            saved.act(action);
            if save {
                saved.crowd = Crowd::from_bytes(&saved.crowd.to_bytes(), &characters).unwrap();
            }
            checks::crowds_are_alike(&kept.crowd, &saved.crowd, save);
        }
        checks::crowds_are_alike(&kept.crowd, &saved.crowd, true);
    }

    #[test]
    fn busy_playback_matches_the_naive_model(
        kind in prop_oneof![1 => kind(), 2 => dancer()],
        history in history::busy_history(),
        ahead in -0.2..2.0,
    ) {
        let mut world = World::new(vec![kind]);
        history.iter().for_each(|action| world.act(action));
        checks::viewing_ahead_equals_advancing(&world, ahead);
        checks::check_spheres(&world.crowd, [0.0, 0.11, 0.23, 0.47, 0.9, 2.3]);
    }

    #[test]
    fn a_blend_space_gives_the_velocity_asked_for_and_one_phase_at_any_size_of_step(
        space in gaits::spaces(),
        turns in gaits::turns(),
        steps in 2..40_u32,
    ) {
        let [coarse, fine] = [1, steps].map(|steps| gaits::walk(&space, &turns, steps));
        prop_assert!(((coarse - fine + 0.5).rem_euclid(1.0) - 0.5).abs() < 1e-6, "{coarse} and {fine}");
    }

    #[test]
    fn a_gaits_feet_alternate_and_its_events_are_the_same_at_any_size_of_step(
        markers in gaits::markers(),
        changes in gaits::changes(),
        speed in prop_oneof![3 => Just(1.0), 1 => Just(-1.5)],
        steps in 2..200_u32,
    ) {
        let [coarse, fine] = [1, steps].map(|steps| gaits::events(&markers, &changes, speed, steps));
        prop_assert_eq!(coarse.len(), fine.len());
        for (a, b) in coarse.iter().zip(&fine) {
            prop_assert!((&a.0, a.1) == (&b.0, b.1) && (a.2 - b.2).abs() < 1e-6, "{a:?} is not {b:?}");
        }
        let feet = Vec::from_iter(fine.iter().filter(|event| ["L", "R"].contains(&&*event.0)));
        prop_assert!(feet.windows(2).all(|pair| pair[0].0 != pair[1].0), "{feet:?}");
    }

    #[test]
    fn tight_bounds_hold_through_wild_clips_gaits_and_fades(
        armature in armature(Turns::Any),
        paces in [0.0..4.0, 0.0..4.0],
        loose in vec(any::<usize>(), 0..3),
    ) {
        bounds::hold_through_every_clip_gait_and_fade(&armature, paces, &loose);
    }

    #[test]
    fn shared_poses_keep_their_stated_bound(
        kinds in vec(kind(), 1..3),
        history in prop_oneof![history::history().boxed(), history::busy_history().boxed()],
        seconds in 0.005..0.4,
        parts in prop_oneof![9 => 1..20_u32, 1 => Just(49)],
        ahead in -0.2..0.6,
    ) {
        let mut world = World::new(kinds);
        history.iter().for_each(|action| world.act(action));
        sharing::shared_poses_keep_their_bound(&mut world, seconds, parts);
        sharing::sharing_ahead_equals_advancing(&world, seconds, ahead);
    }

    #[test]
    fn feet_gazes_and_pins_match_the_reference(seed in any::<u64>(), ahead in -0.2..0.6) {
        let herd = goals::Herd::new(seed).unwrap();
        herd.goes_on_alike_when_saved().unwrap();
        herd.poses_match().unwrap();
        herd.bits_and_bounds_hold(ahead).unwrap();
    }

    #[test]
    fn any_set_of_features_works_together(seed in any::<u64>(), ahead in -0.05..0.1, lod in 0..3_usize) {
        let scene = together::Scene::new(seed).unwrap();
        scene.kernel_queries_bounds_and_reference_agree(ahead, lod).unwrap();
        scene.goes_on_alike_when_saved(ahead).unwrap();
        scene.copies_play_on_alike().unwrap();
        scene.features_leave_each_other_alone(ahead).unwrap();
    }

    #[test]
    fn machines_do_what_a_polling_host_would(seed in any::<u64>()) {
        machines::a_machine_does_what_a_polling_host_would(seed).unwrap();
    }

    #[test]
    fn planted_feet_lie_on_any_slope_and_stay_there(seed in any::<u64>()) {
        foot_ik::feet_lie_on_a_slope_and_stay_there(seed).unwrap();
    }

    #[test]
    fn views_of_any_crowd_agree(
        kinds in vec(kind(), 1..3),
        history in history::history(),
        picks in vec(any::<usize>(), 0..12),
        ahead in -0.2..0.6,
    ) {
        let mut world = World::new(kinds);
        history.iter().for_each(|action| world.act(action));
        checks::poses_and_palettes_match(&world, 1);
        checks::a_subset_has_the_same_bits(&world, &picks);
        checks::viewing_ahead_equals_advancing(&world, ahead);
        checks::bulk_queries_have_the_bits_of_single_ones(&world.crowd);
        camera::every_form_draws_alike(&world.crowd, ahead, picks.len() % 2).unwrap();
        camera::nothing_in_view_is_culled(&world.crowd, ahead, ahead.to_bits()).unwrap();
    }

    #[test]
    #[cfg(feature = "gltf")]
    fn no_skinned_vertex_in_view_is_culled(seed in any::<u64>(), ahead in -0.2..0.6) {
        let crowd = cavalry::random(seed).unwrap();
        let seen = camera::nothing_in_view_is_culled(&crowd, ahead, seed).unwrap();
        prop_assert!(seen > 0, "the cameras miss their marks");
    }
}
