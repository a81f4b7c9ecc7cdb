use super::{Index, Sparse};

/// A short list for each instance, sorted by key, with all their nodes in one array.
#[derive(Debug)]
pub(crate) struct Lists<T> {
    firsts: Sparse<Option<Index>>,
    nodes: Vec<Node<T>>,
    /// The unused nodes form a list of their own.
    first_free: Option<Index>,
    /// The owner and place that [`find_in_turn`](Self::find_in_turn) last found.
    recent: Option<(Index, Index)>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Node<T> {
    pub item: T,
    key: u32,
    next: Option<Index>,
}

impl<T: Copy> Lists<T> {
    /// An instance's keys and items, in order.
    #[inline]
    pub fn of(&self, owner: Index) -> impl Iterator<Item = (u32, &T)> + Clone {
        self.places(owner).map(|place| (self.nodes[place].key, &self[place]))
    }

    #[inline(always)]
    pub fn first(&self, owner: Index) -> Option<&T> {
        self.firsts.value(owner).map(|place| &self[place])
    }

    pub fn first_key(&self, owner: Index) -> Option<u32> {
        self.of(owner).next().map(|(key, _)| key)
    }

    /// Where an item is, for as long as it is in its list.
    #[inline]
    pub fn find(&self, owner: Index, key: u32) -> Option<Index> {
        self.places(owner).find(|&place| self.nodes[place].key == key)
    }

    /// As [`find`](Self::find), but going on from the last find where it can. Asking for all of a
    /// long list's keys in order then walks it only once.
    #[inline]
    pub fn find_in_turn(&mut self, owner: Index, key: u32) -> Option<Index> {
        let start = match self.recent {
            Some((last, place)) if last == owner && self.nodes[place].key <= key => Some(place),
            _ => self.firsts.value(owner),
        };
        let found = self.places_from(start).find(|&place| self.nodes[place].key == key)?;
        self.recent = Some((owner, found));
        Some(found)
    }

    /// Adds an item under a key that the list lacks, in a crowd with room for `capacity`.
    pub fn insert(&mut self, owner: Index, key: u32, item: T, capacity: usize) -> Index {
        let place = self.first_free.unwrap_or(Index::new(self.nodes.len()));
        let node = Node { item, key, next: self.link_to(owner, key, capacity).replace(place) };
        match self.first_free {
            Some(_) => self.first_free = std::mem::replace(&mut self.nodes[place], node).next,
            None => self.nodes.push(node),
        }
        place
    }

    pub fn remove(&mut self, owner: Index, key: u32) {
        let Some(place) = self.find(owner, key) else { return };
        self.recent = None;
        let next = self.nodes[place].next;
        *self.link_to(owner, key, 0) = next;
        self.nodes[place].next = self.first_free.replace(place);
    }

    /// Removes from an instance's list all that `keep` refuses.
    pub fn retain(&mut self, owner: Index, keep: impl Fn(&T) -> bool) {
        let mut next = self.firsts.value(owner);
        while let Some(place) = next {
            let node = self.nodes[place];
            next = node.next;
            if !keep(&node.item) {
                self.remove(owner, node.key);
            }
        }
    }

    /// Every node. An unused one still holds the item that was removed.
    pub fn nodes_mut(&mut self) -> &mut [Node<T>] {
        &mut self.nodes
    }

    #[inline]
    fn places(&self, owner: Index) -> impl Iterator<Item = Index> + Clone {
        self.places_from(self.firsts.value(owner))
    }

    #[inline]
    fn places_from(&self, start: Option<Index>) -> impl Iterator<Item = Index> + Clone {
        std::iter::successors(start, |&place| self.nodes[place].next)
    }

    /// The link that leads to `key`, or would.
    fn link_to(&mut self, owner: Index, key: u32, capacity: usize) -> &mut Option<Index> {
        match self.places(owner).take_while(|&place| self.nodes[place].key < key).last() {
            Some(before) => &mut self.nodes[before].next,
            None => self.firsts.entry(owner, capacity),
        }
    }
}

impl<T> std::ops::Index<Index> for Lists<T> {
    type Output = T;

    #[inline]
    fn index(&self, place: Index) -> &T {
        &self.nodes[place].item
    }
}

impl<T> std::ops::IndexMut<Index> for Lists<T> {
    #[inline]
    fn index_mut(&mut self, place: Index) -> &mut T {
        &mut self.nodes[place].item
    }
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self { firsts: Sparse::default(), nodes: Vec::new(), first_free: None, recent: None }
    }
}

super::clone_reusing_memory!(Lists<T> { firsts, nodes, first_free, recent });

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_stay_sorted_and_apart_and_reuse_their_nodes() {
        let (mut lists, [one, other]) = (Lists::default(), [3, 0].map(Index::new));
        for key in [5, 1, 9, 7] {
            lists.insert(one, key, 'a', 4);
        }
        lists.remove(one, 1);
        lists.remove(one, 7);
        lists.remove(other, 5);
        lists.insert(other, 7, 'b', 4);
        lists.insert(one, 6, 'c', 4);

        assert_eq!(Vec::from_iter(lists.of(one)), [(5, &'a'), (6, &'c'), (9, &'a')]);
        assert_eq!(Vec::from_iter(lists.of(other)), [(7, &'b')]);
        assert_eq!(lists.nodes.len(), 4);

        lists.retain(one, |&item| item == 'c');
        assert_eq!(Vec::from_iter(lists.of(one)), [(6, &'c')]);
    }

    #[test]
    fn finding_in_turn_finds_the_same_in_any_order_and_after_a_removal() {
        let (mut lists, [one, other]) = (Lists::default(), [0, 1].map(Index::new));
        for (owner, key) in [(one, 1), (one, 5), (one, 9), (other, 9)] {
            lists.insert(owner, key, (), 2);
        }
        for (owner, key) in [(one, 5), (other, 9), (one, 9), (one, 1), (one, 4), (one, 5)] {
            assert_eq!(lists.find_in_turn(owner, key), lists.find(owner, key));
        }
        lists.remove(one, 5);
        assert_eq!(lists.find_in_turn(one, 5), None);
    }
}
