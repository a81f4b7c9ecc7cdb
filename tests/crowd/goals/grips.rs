//! Limbs that hold their own figure or its props, and reaches that fade.

use cavalcade::ErrorKind::*;
use cavalcade::*;

use crate::stage::*;

const ON_SHAFT: [f32; 3] = [0.0, 0.3, 0.0];

struct Pikeman {
    crowd: Crowd,
    man: Instance,
    pike: Instance,
    body: Character,
    lance: Character,
    /// The left, then the right.
    arms: [Limb; 2],
}

impl Pikeman {
    fn new() -> Self {
        let [body, lance] =
            ["data/pikeman.glb", "data/lance.glb"].map(|it| load(it).unwrap().bake().unwrap());
        let mut crowd = Crowd::new();
        let man = crowd.spawn(&body, at(5.0, 0.0, 2.0).with_rotation(turn(Vec3::Y, 70.0))).unwrap();
        let pike = crowd.spawn(&lance, Affine::IDENTITY).unwrap();
        crowd.mount(pike, man, Mount::on(body.bone("Hand.R").unwrap())).unwrap();
        crowd.play(man, Play::new(body.clip("Thrust").unwrap()).looping()).unwrap();
        let arms =
            ["Hand.L", "Hand.R"].map(|it| Limb::ending_in(&body, body.bone(it).unwrap()).unwrap());
        Self { crowd, man, pike, body, lance, arms }
    }

    fn grip(&self) -> Reach {
        Reach::pinned(self.pike, self.lance.bone("Grip").unwrap(), ON_SHAFT)
            .rotation(turn(Vec3::Y, 30.0))
    }

    fn gripping(mut self) -> Self {
        self.crowd.reach(self.man, &self.arms[0], self.grip()).unwrap();
        self
    }

    fn own(&self, bone: &str) -> Reach {
        Reach::pinned(self.man, self.body.bone(bone).unwrap(), ON_SHAFT)
    }

    fn hand(&self) -> Affine3A {
        posed(&self.crowd, self.man, "Hand.L")
    }

    #[track_caller]
    fn assert_holds(&self) {
        let on_shaft = Affine::from(at(0.0, 0.3, 0.0).with_rotation(turn(Vec3::Y, 30.0)));
        assert_same(
            self.hand(),
            posed(&self.crowd, self.pike, "Grip") * Affine3A::from(on_shaft),
            2e-4,
        );
    }
}

#[test]
fn the_left_hand_holds_a_pike_in_the_right_throughout_a_thrust() {
    let mut it = Pikeman::new().gripping();
    for _ in 0..18 {
        it.crowd.advance(0.05).unwrap();
        it.assert_holds();
    }
    assert_eq!(Vec::from_iter(it.crowd.reaches(it.man).unwrap()), [(it.arms[0], it.grip())]);
}

#[test]
fn the_carrying_arm_is_solved_first_whichever_was_set_first() {
    let mut it = Pikeman::new().gripping();
    let point = it.crowd.placement(it.man).unwrap().transform_point([-0.1, 1.2, 0.1]);
    it.crowd.reach(it.man, &it.arms[1], Reach::to(point)).unwrap();
    assert_at(posed(&it.crowd, it.pike, "Grip"), point);
    it.assert_holds();
}

#[test]
fn a_grip_follows_its_props_offset_overrides_and_character() {
    let mut it = Pikeman::new().gripping();
    let choked = Mount::on(it.body.bone("Hand.R").unwrap()).offset(at(0.02, -0.1, 0.0));
    it.crowd.mount(it.pike, it.man, choked.inherit_scale(false)).unwrap();
    it.assert_holds();

    let mut rigid = load("data/lance.glb").unwrap();
    rigid.retain_clips(|_| false);
    it.lance = rigid.bake().unwrap();
    it.crowd.set_character(it.pike, &it.lance).unwrap();
    it.assert_holds();
    let tipped = Override::rotation(turn(Vec3::Z, -15.0));
    it.crowd.set_override(it.pike, it.lance.bone("Grip").unwrap(), tipped).unwrap();
    it.assert_holds();

    let (bytes, checksum) = (it.crowd.to_bytes(), it.crowd.checksum());
    it.crowd = Crowd::from_bytes(&bytes, &[it.body.clone(), it.lance.clone()]).unwrap();
    it.assert_holds();
    assert_refused(it.crowd.set_character(it.pike, &body(1)), UnknownName, "Grip");
    assert_eq!(it.crowd.checksum(), checksum);
}

#[test]
fn a_grip_ends_when_its_prop_leaves_or_moves_onto_the_limb() {
    let changes: [fn(&mut Pikeman) -> Result<()>; 3] = [
        |it| it.crowd.dismount(it.pike),
        |it| it.crowd.despawn(it.pike),
        |it| it.crowd.mount(it.pike, it.man, Mount::on(it.body.bone("Hand.L")?)),
    ];
    for change in changes {
        let mut it = Pikeman::new().gripping();
        change(&mut it).unwrap();
        assert_eq!(it.crowd.reaches(it.man).unwrap().count(), 0);
        assert_eq!(it.hand(), Pikeman::new().hand());
    }
}

#[test]
fn only_a_true_cycle_is_refused() {
    let mut it = Pikeman::new();
    it.crowd.reach(it.man, &it.arms[0], it.own("Hand.R")).unwrap();
    assert_at(
        it.hand(),
        posed(&it.crowd, it.man, "Hand.R").transform_point3(ON_SHAFT.into()).into(),
    );
    let before = it.crowd.checksum();
    assert_refused(it.crowd.reach(it.man, &it.arms[1], it.own("Forearm.L")), MountCycle, "Hand.R");
    assert_refused(it.crowd.reach(it.man, &it.arms[1], it.grip()), MountCycle, "cycle");
    assert_refused(
        it.crowd.reach(it.man, &it.arms[0], it.grip().rotation([0.0; 4])),
        InvalidArgument,
        "rotation",
    );
    assert_eq!(it.crowd.checksum(), before);
    it.crowd.reach(it.man, &it.arms[1], it.own("Hips")).unwrap();
}

#[test]
fn a_reach_fades_in_and_out_and_is_then_gone() {
    let (mut it, mut half) = (Pikeman::new(), Pikeman::new());
    for each in [&mut it, &mut half] {
        each.crowd.set_speed(each.man, 0.0).unwrap();
    }
    half.crowd.reach(half.man, &half.arms[0], half.grip().weight(0.5)).unwrap();
    let free = it.hand();
    for _ in 0..2 {
        it.crowd.reach(it.man, &it.arms[0], it.grip().fade(0.4)).unwrap();
        it.crowd.advance(0.1).unwrap();
    }
    assert_same(it.hand(), half.hand(), 1e-6);
    it.crowd.advance(0.2).unwrap();
    it.assert_holds();

    it.crowd.let_go_over(it.man, &it.arms[0], 1.0).unwrap();
    it.crowd.advance(0.5).unwrap();
    it.crowd =
        Crowd::from_bytes(&it.crowd.to_bytes(), &[it.body.clone(), it.lance.clone()]).unwrap();
    assert_same(it.hand(), half.hand(), 1e-6);
    it.crowd.advance(0.6).unwrap();
    assert_eq!((it.hand(), it.crowd.reaches(it.man).unwrap().count()), (free, 0));
}

#[test]
fn equal_grips_share_a_pose() {
    let mut it = Pikeman::new().gripping();
    for height in [0.3, 0.3, 0.2] {
        let man = it.crowd.spawn(&it.body, at(9.0, 0.0, 0.0)).unwrap();
        it.crowd.play(man, Play::new(it.body.clip("Thrust").unwrap()).looping()).unwrap();
        let grip = Reach::pinned(man, it.body.bone("Hand.R").unwrap(), [0.0, height, 0.0]);
        it.crowd.reach(man, &it.arms[0], grip).unwrap();
    }
    let mut evaluator = Evaluator::new();
    let frame = evaluator.plan(&it.crowd, View::all().share(0.1)).unwrap();
    assert_eq!(frame.output_len(), 3 * it.body.palette_len() + it.lance.palette_len());
}
