//! Arrays in Rust's forms, in memory that each thread keeps, so that a steady tick allocates none.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::thread::LocalKey;

use cavalcade::{Capsule, Event, FloatId, Hit, Instance, Override, Ray, Reach};

pub trait Reusable: Sized + 'static {
    fn spare() -> &'static LocalKey<Cell<Vec<Self>>>;
}

macro_rules! keep {
    ($($item:ty),*) => {$(
        impl Reusable for $item {
            fn spare() -> &'static LocalKey<Cell<Vec<Self>>> {
                thread_local!(static SPARE: Cell<Vec<$item>> = Cell::default());
                &SPARE
            }
        }
    )*};
}

keep!(Capsule, Event, FloatId, Option<Hit>, Instance, Override, Ray, Reach);

pub struct Scratch<T: Reusable>(Vec<T>);

impl<T: Reusable> FromIterator<T> for Scratch<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut memory = T::spare().try_with(Cell::take).unwrap_or_default();
        memory.clear();
        memory.extend(items);
        Self(memory)
    }
}

impl<T: Reusable> Deref for Scratch<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Reusable> DerefMut for Scratch<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<T: Reusable> Drop for Scratch<T> {
    fn drop(&mut self) {
        // A thread that is ending has no more use for it.
        _ = T::spare().try_with(|spare| spare.set(std::mem::take(&mut self.0)));
    }
}
