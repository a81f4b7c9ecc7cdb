//! The library's errors as the `CavalcadeError` of `ts/error.ts`.

use cavalcade::{ErrorKind, Remedy};
use wasm_bindgen::prelude::*;

#[wasm_bindgen(raw_module = "../error.js")]
extern "C" {
    type CavalcadeError;

    #[wasm_bindgen(constructor)]
    fn new(kind: &str, message: &str) -> CavalcadeError;
}

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// A thrown value, which `?` can make from the library's errors too.
pub struct Failure(JsValue);

pub fn failure(kind: &str, message: impl AsRef<str>) -> Failure {
    Failure(CavalcadeError::new(kind, message.as_ref()).into())
}

pub fn invalid(message: impl AsRef<str>) -> Failure {
    failure("InvalidArgument", message)
}

/// The option or the method for a remedy, if JavaScript has one.
pub fn advice(remedy: Remedy) -> Option<&'static str> {
    use Remedy::*;
    Some(match remedy {
        RaiseByteLimit
        | RaiseBoneLimit
        | RaiseKeyLimit
        | RaiseResampledKeyLimit
        | RaiseWorkLimit => "bake it with the `cavalcade` command, and use `Character.fromBytes`",
        BakeElsewhere => {
            "this package lacks it, so use `cavalcade bake --lods` and `Character.fromBytes`"
        }
        AddBvhPositions => "if they add to it, use `bvhPositions: \"add\"`",
        LoadAsCharacter => "`Character.fromBytes` loads it",
        LoadAsCrowd => "`Crowd.fromBytes` loads it",
        LoadByName => "`byName: true` matches characters by name",
        Retarget => "retarget the clips with `Armature.retarget`",
        PairBones => "pair their bones with the option `pairs`",
        AttachLimbs => "call `Armature.attachLimbs` before baking",
        NameFeet => "name its ankles with `Armature.feet`",
        NameHead => "name one with the option `head`",
        SetVelocity => "`Armature.setVelocity` gives a clip a velocity",
        MakeLoop => "make it one with `Armature.makeLoop`",
        MakeGait => "before baking, give them root motion with `Armature.makeGait`",
        CloseLoop => "to loop it all the same, use `Armature.cut` and `Armature.closeLoop`",
        ReachToPoint => "leave out the option `pinned`",
        _ => return None,
    })
}

impl From<cavalcade::Error> for Failure {
    fn from(error: cavalcade::Error) -> Self {
        let kind = match error.kind() {
            ErrorKind::BufferTooShort { .. } => ErrorKind::InvalidArgument,
            kind => kind,
        };
        failure(&format!("{kind:?}"), error.to_string_with(advice))
    }
}

impl From<JsValue> for Failure {
    fn from(thrown: JsValue) -> Self {
        Self(thrown)
    }
}

impl From<Failure> for JsValue {
    fn from(Failure(thrown): Failure) -> Self {
        thrown
    }
}
