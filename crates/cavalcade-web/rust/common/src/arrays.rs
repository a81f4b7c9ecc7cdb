//! Flat arrays of numbers and handles, as the library's types.

use cavalcade::{Affine, Axis, Character, Crowd, Instance};

use crate::error::{Result, failure, invalid};

/// Handles that are all live.
pub fn handles(crowd: &Crowd, name: &str, bits: &[u64]) -> Result<Vec<Instance>> {
    let all = Vec::from_iter(bits.iter().copied().map(Instance::from_bits));
    let Some(entry) = all.iter().position(|&it| !crowd.contains(it)) else { return Ok(all) };
    let cause = "which has been despawned, or is no handle that `spawn` gave";
    Err(failure("StaleInstance", format!("{name}[{entry}] is {}, {cause}", bits[entry])))
}

pub fn bits(instances: impl IntoIterator<Item = Instance>) -> Vec<u64> {
    instances.into_iter().map(Instance::to_bits).collect()
}

/// The character that they all have, unless there are none.
pub fn one_character(crowd: &Crowd, all: &[Instance]) -> Result<Option<Character>> {
    let Some(&first) = all.first() else { return Ok(None) };
    let first = crowd.character(first)?;
    if let Some(entry) = all.iter().position(|&it| crowd.character(it) != Ok(first)) {
        let message = format!("instances[{entry}] has another character than the first");
        return Err(failure("WrongCharacter", message));
    }
    Ok(Some(first.clone()))
}

/// Makes `count` items from `width` values each, or from `width` values that serve for all.
pub fn spread<T, U: Clone>(
    name: &str,
    values: &[T],
    [count, width]: [usize; 2],
    item: impl Fn(&[T]) -> U,
) -> Result<Vec<U>> {
    match values.len() {
        len if len == width => Ok(vec![item(values); count]),
        len if Some(len) == count.checked_mul(width) => {
            Ok(values.chunks(width).map(item).collect())
        }
        len => {
            let for_each = count as u64 * width as u64;
            let wanted = format!("{for_each}, or {width} for all");
            Err(invalid(format!("the length of {name} is {len}; it must be {wanted}")))
        }
    }
}

pub fn numbers<T: Copy>(name: &str, values: &[T], count: usize) -> Result<Vec<T>> {
    spread(name, values, [count, 1], |it| it[0])
}

pub fn vectors<const N: usize>(name: &str, values: &[f32], count: usize) -> Result<Vec<[f32; N]>> {
    spread(name, values, [count, N], |it| std::array::from_fn(|axis| it[axis]))
}

pub fn vectors_or<const N: usize>(
    name: &str,
    values: Option<Vec<f32>>,
    count: usize,
    default: [f32; N],
) -> Result<Vec<[f32; N]>> {
    vectors(name, values.as_deref().unwrap_or(&default), count)
}

/// Points are measured from `origin` before they lose precision.
pub fn points(name: &str, values: &[f64], count: usize, origin: [f64; 3]) -> Result<Vec<[f32; 3]>> {
    spread(name, values, [count, 3], |it| from_origin(it, origin))
}

/// From matrices of four columns.
pub fn affines(name: &str, values: &[f64], count: usize, origin: [f64; 3]) -> Result<Vec<Affine>> {
    let is_affine = |it: &[f64; 16]| {
        [it[3], it[7], it[11], it[15] - 1.0].iter().all(|error| error.abs() < 1e-4)
    };
    if let Some(entry) = values.as_chunks().0.iter().position(|it| !is_affine(it)) {
        let hint = "as in three.js; is it transposed?";
        return Err(invalid(format!(
            "matrix {entry} of {name} must be stored by columns, with a last row of 0, 0, 0, 1, {hint}"
        )));
    }
    spread(name, values, [count, 16], |it| {
        let columns: [f32; 16] = std::array::from_fn(|at| it[at] as f32);
        Affine::from(columns).with_translation(from_origin(&it[12..], origin))
    })
}

fn from_origin(point: &[f64], origin: [f64; 3]) -> [f32; 3] {
    std::array::from_fn(|axis| (point[axis] - origin[axis]) as f32)
}

/// As matrices of four columns.
pub fn matrices(affines: impl IntoIterator<Item = Affine>) -> Vec<f32> {
    affines.into_iter().map(<[f32; 16]>::from).collect::<Vec<_>>().into_flattened()
}

/// Zeros for a result, unless the module's 4 GiB have no room for it and its copies.
pub fn room_for<T: Clone>([count, each]: [usize; 2], blank: T) -> Result<Vec<T>> {
    const MAX_BYTES: u64 = 1 << 29;

    if count as u64 * each as u64 * size_of::<T>() as u64 > MAX_BYTES {
        let message = "the result would take over 512 MiB; ask for fewer instances at a time";
        return Err(failure("LimitExceeded", message));
    }
    Ok(vec![blank; count * each])
}

pub fn axis(name: &str) -> Axis {
    match name {
        "x" => Axis::X,
        "z" => Axis::Z,
        _ => Axis::Y,
    }
}

pub fn axis_name(axis: Axis) -> String {
    format!("{axis:?}").to_lowercase()
}
