//! Morph weights in frames, at LODs and in bounds.

use cavalcade::*;

use crate::stage::*;

fn pedestrian() -> Armature {
    let asset = Loader::new().with_meshes(true).load("data/pedestrian.glb").unwrap();
    asset.into_armature(None).unwrap()
}

/// At the origin, looking along −Z. At a distance of `d`, one unit is `512 / d` pixels.
fn camera() -> Frustum {
    let columns =
        [[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 0.0, -1.0], [0.0, 0.0, 0.1, 0.0]];
    Frustum::new(columns, 1024).unwrap()
}

/// Talkers in a line that goes far from the camera, with a post in every third place.
fn queue(count: usize) -> Crowd {
    let (person, post) = (pedestrian().bake().unwrap(), post(at(0.0, 1.0, 0.0)));
    let [talk, blink] =
        ["Talk", "Blink"].map(|name| Play::new(person.clip(name).unwrap()).looping());
    let mut crowd = Crowd::new();
    for number in 0..count {
        let place = at(0.0, 0.0, -3.0 - 200.0 * (number as f32 / count as f32).powi(3));
        let it = crowd.spawn(if number % 3 == 2 { &post } else { &person }, place).unwrap();
        if number % 3 != 2 {
            crowd.play(it, talk.start_at(number as f64 * 0.137)).unwrap();
        }
        if number % 3 == 1 {
            crowd.set_layer(it.layer(1), Layer::overriding()).unwrap();
            crowd.play(it.layer(1), blink.start_at(number as f64 * 0.011)).unwrap();
            crowd
                .set_float(it, person.float("Smile").unwrap(), number as f32 / count as f32)
                .unwrap();
        }
    }
    crowd
}

/// Each instance in the view, with the weights that its batch points to.
fn weights(crowd: &Crowd, view: View<'_>) -> Vec<(Instance, Vec<f32>)> {
    let mut evaluator = Evaluator::new();
    let frame = evaluator.plan(crowd, view).unwrap();
    let mut all = vec![f32::NAN; frame.morph_weight_count()];
    frame.write_morph_weights(&mut all).unwrap();
    assert_eq!(frame.batches().last().unwrap().morph_weights().end, all.len());
    let each = frame.batches().flat_map(|batch| {
        let (own, count) = (&all[batch.morph_weights()], batch.instances().len());
        (0..count)
            .map(move |member| own[member * own.len() / count..][..own.len() / count].to_vec())
    });
    frame.instances().zip(each).collect()
}

fn queried(crowd: &Crowd, instance: Instance) -> Vec<f32> {
    let mut weights = vec![0.0; crowd.character(instance).unwrap().morph_weight_count()];
    crowd.morph_weights(instance, &mut weights).unwrap();
    weights
}

#[test]
fn every_kind_of_view_gives_the_bits_of_a_query_on_any_number_of_threads() {
    let (crowd, camera) = (queue(9000), camera());
    let (mut later, some) = (crowd.clone(), Vec::from_iter(crowd.instances().step_by(7)));
    later.advance(0.25).unwrap();
    let (all, seen) = (View::all(), View::all().camera(&camera).without_morphs_from(7));
    for view in [all, all.share(0.1), all.slots(32), View::of(&some), seen.without_layers_from(7)] {
        for (instance, got) in on_threads(3, || weights(&crowd, view.ahead(0.25))) {
            assert_eq!(got, queried(&later, instance), "{view:?}");
        }
    }
}

#[test]
fn far_instances_have_no_weights_and_batches_of_their_own() {
    let (crowd, camera) = (queue(90), camera());
    let people =
        weights(&crowd, View::all().camera(&camera)).into_iter().filter(|it| it.0.index() % 3 != 2);
    for (instance, got) in people {
        match -crowd.placement(instance).unwrap().translation()[2] {
            ..7.0 => assert_eq!(got, queried(&crowd, instance)),
            35.0.. => assert!(got.is_empty()),
            _ => {}
        }
    }
    assert!(weights(&crowd, View::all().without_morphs_from(0)).iter().all(|it| it.1.is_empty()));
    let mut evaluator = Evaluator::new();
    let refused = evaluator.plan(&crowd, View::all()).unwrap().write_morph_weights(&mut [0.0; 179]);
    assert!(matches!(refused.unwrap_err().kind(), ErrorKind::BufferTooShort { needed: 180, .. }));
}

#[test]
fn a_morph_that_moves_the_whole_figure_is_kept_at_a_distance() {
    let mut armature = pedestrian();
    armature.set_float_curve("Talk", "JawOpen", linear(&[0.0, 6.0], [[0.0], [50.0]])).unwrap();
    let (mut crowd, camera) = (Crowd::new(), camera());
    crowd.spawn(&armature.bake().unwrap(), at(0.0, 0.0, -150.0)).unwrap();
    assert_eq!(weights(&crowd, View::all().camera(&camera))[0].1.len(), 3);
}

#[test]
fn bounds_hold_morphs_from_clips_additive_layers_and_the_host() {
    let mut armature = pedestrian();
    let jaw = armature.float_index("JawOpen").unwrap();
    for (name, weight) in [("Gape", -30.0), ("Gape more", -200.0)] {
        armature
            .add_clip(Clip::new(name, 1.0).with_float(jaw, linear(&[0.0], [[weight]])))
            .unwrap();
    }
    armature.make_additive("Gape more", None).unwrap();
    let solo = Solo::new(&armature).playing("Gape", |it| it);
    let [mut layered, mut set] = [solo.clone(), solo.clone()];
    layered.crowd.set_layer(solo.it.layer(1), Layer::additive()).unwrap();
    layered.crowd.play(solo.it.layer(1), solo.clip("Gape more")).unwrap();
    set.crowd.set_float(solo.it, solo.character.float("JawOpen").unwrap(), 300.0).unwrap();

    for Solo { character, mut crowd, it } in [solo, layered, set] {
        // Its sphere must not be taken for that of a neighbour who is alike in all else.
        let plain = crowd.spawn(&character, Affine::IDENTITY).unwrap();
        crowd.play(plain, Play::new(character.clip("Gape").unwrap())).unwrap();
        for host in [plain, it] {
            let hat = crowd.spawn(&post(Transform::IDENTITY), Affine::IDENTITY).unwrap();
            crowd.mount(hat, host, Mount::on(character.bone("Head").unwrap())).unwrap();
        }
        let mut spheres = [Sphere::default(); 2];
        crowd.tight_bounds_bulk(&[plain, it], 0.0, &mut spheres).unwrap();
        let palette = palettes(&crowd, View::of(&[it]));
        let furthest = character.meshes().iter().flat_map(|mesh| {
            let mesh = mesh.morphed(&queried(&crowd, it)).unwrap();
            Vec::from_iter(mesh.skinned_positions(bytemuck::cast_slice(&palette)).unwrap())
        });
        let furthest = furthest
            .map(|at| Vec3::from(at).distance(spheres[1].center().into()))
            .fold(0.0, f32::max);
        assert!(
            1.1 < furthest && furthest < spheres[1].radius(),
            "{furthest} and {:?}",
            spheres[1]
        );
    }
}

#[test]
fn mirroring_retargeting_and_making_a_gait_carry_float_curves() {
    let mut person = pedestrian();
    for name in ["FootL", "FootR"] {
        person.add_float_channel(name, 0.0).unwrap();
    }
    let seconds = person.clip("Walk").unwrap().duration();
    let step = Curve::new(Interpolation::Step, [0.0, seconds / 2.0], [[1.0], [0.0]]);
    person.set_float_curve("Walk", "FootL", step).unwrap();
    person.mirror("Walk", "Other").unwrap();
    let mut knight = load("data/rider.glb").unwrap();
    knight.retain_clips(|clip| clip.name() == "Run");
    knight.retarget_with(&person, &Retarget::new().prefix("p")).unwrap();
    let made = knight.clips().len();
    knight.make_gait(&["Run", "p|Walk"]).unwrap();
    assert_eq!(
        Vec::from_iter(knight.float_channels().iter().map(|it| it.name())),
        ["FootL", "FootR"]
    );

    let means = |clip: &str| {
        let mut solo = Solo::new(&knight).playing(clip, Play::looping);
        let (step, mut sums) = (knight.clip(clip).unwrap().duration() / 100.0, [0.0; 2]);
        for _ in 0..100 {
            let Solo { character, crowd, it } = solo.run(step, 1);
            sums.iter_mut()
                .zip(character.float_ids())
                .for_each(|(sum, id)| *sum += crowd.float(*it, id).unwrap());
        }
        sums.map(|sum| (sum / 25.0).round() / 4.0)
    };
    assert_eq!([means("p|Walk"), means("p|Other")], [[0.5, 0.0], [0.0, 0.5]]);
    assert_eq!(means(knight.clips()[made].name()), [0.5, 0.0]);
}
