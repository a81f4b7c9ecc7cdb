//! A sparse set, for values that some instances have in one frame.

use cavalcade::Instance;

#[derive(Debug)]
pub(crate) struct InstanceMap<T> {
    keys: Vec<Instance>,
    values: Vec<T>,
    /// By the instance's index. Stale ones are detected, not cleared.
    positions: Vec<u32>,
}

impl<T> Default for InstanceMap<T> {
    fn default() -> Self {
        Self { keys: Vec::new(), values: Vec::new(), positions: Vec::new() }
    }
}

impl<T> InstanceMap<T> {
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    pub fn clear(&mut self) {
        self.keys.clear();
        self.values.clear();
    }

    #[inline]
    pub fn push(&mut self, instance: Instance, value: T) {
        if self.positions.len() <= instance.index() {
            self.positions.resize(instance.index() + 1, 0);
        }
        self.positions[instance.index()] = self.keys.len() as u32;
        self.keys.push(instance);
        self.values.push(value);
    }

    /// How many were pushed before it.
    #[inline]
    pub fn position(&self, instance: Instance) -> Option<usize> {
        let position = *self.positions.get(instance.index())? as usize;
        (self.keys.get(position) == Some(&instance)).then_some(position)
    }

    #[inline]
    pub fn get(&self, instance: Instance) -> Option<&T> {
        self.position(instance).map(|position| &self.values[position])
    }

    pub fn get_mut(&mut self, instance: Instance) -> Option<&mut T> {
        self.position(instance).map(|position| &mut self.values[position])
    }

    pub fn positions(&self) -> &[u32] {
        &self.positions
    }

    pub fn columns(&mut self) -> (&[Instance], &mut [T]) {
        (&self.keys, &mut self.values)
    }
}
