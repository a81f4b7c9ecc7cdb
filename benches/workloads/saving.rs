//! Characters and crowds as bytes.

use std::hint::black_box;

use cavalcade::{Character, Crowd, Result};

use super::stage::Stage;
use super::{Cast, Kind, STEP, Workload};

pub fn street(mut stage: Stage, kind: Kind) -> Result<Workload> {
    stage.control()?;
    stage.crowd.advance(STEP)?;
    let (crowd, cast) = (stage.crowd, [stage.body.character]);
    let (matrices, bytes) = (crowd.len() * cast[0].palette_len(), crowd.to_bytes());
    Ok(Workload::of(matrices, move || {
        match kind {
            Kind::Save => drop(black_box(crowd.to_bytes())),
            Kind::Load => drop(black_box(Crowd::from_bytes(&bytes, &cast)?)),
            _ => _ = black_box(crowd.checksum()),
        }
        Ok(())
    }))
}

pub fn import(cast: &Cast) -> Workload {
    let path = cast.path.clone();
    Workload::of(1, move || cavalcade::load(&path)?.bake().map(drop))
}

pub fn load_baked(cast: &Cast) -> Result<Workload> {
    let file = tempfile::NamedTempFile::new().expect("there is a folder for scratch files");
    std::fs::write(&file, cavalcade::load(&cast.path)?.bake()?.to_bytes()).expect("it has room");
    Ok(Workload::of(1, move || {
        Character::from_bytes(&std::fs::read(&file).expect("the file is there")).map(drop)
    }))
}
