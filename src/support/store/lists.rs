//! Short sorted lists that share one array.

use super::{Index, Sparse};

/// A short list for each instance, sorted by key, with all their nodes in one array.
#[derive(Debug)]
pub(crate) struct Lists<T> {
    firsts: Sparse<Option<Index>>,
    nodes: Vec<Node<T>>,
    /// The unused nodes form a list of their own.
    first_free: Option<Index>,
    /// The owner and node of the last [`set`](Self::set), from which the next can search.
    recent: Option<(Index, Index)>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Node<T> {
    pub item: T,
    key: u32,
    next: Option<Index>,
}

/// One instance's list. It iterates over its keys and items, in order.
pub(crate) struct List<'a, T> {
    nodes: &'a [Node<T>],
    next: Option<Index>,
}

impl<'a, T> List<'a, T> {
    pub const EMPTY: Self = Self { nodes: &[], next: None };

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.next.is_none()
    }

    /// Each node with its key and item. An item keeps its node for as long as it is in its list.
    #[inline(always)]
    pub fn with_nodes(mut self) -> impl Iterator<Item = (Index, u32, &'a T)> + Clone {
        std::iter::from_fn(move || {
            self.next.zip(self.next()).map(|(node, (key, item))| (node, key, item))
        })
    }

    /// The last node whose key is at most `key`.
    #[inline]
    fn last_up_to(self, key: u32) -> Option<Index> {
        self.with_nodes().take_while(|&(_, other, _)| other <= key).last().map(|(node, ..)| node)
    }
}

impl<'a, T> Iterator for List<'a, T> {
    type Item = (u32, &'a T);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let node = &self.nodes[self.next?.get()];
        self.next = node.next;
        Some((node.key, &node.item))
    }
}

impl<T> Clone for List<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for List<'_, T> {}

impl<T: Copy> Lists<T> {
    #[inline(always)]
    pub fn of(&self, owner: Index) -> List<'_, T> {
        List { nodes: &self.nodes, next: self.firsts.value(owner) }
    }

    /// An instance's first item, for prefetching.
    #[inline(always)]
    pub fn first(&self, owner: Index) -> Option<&Node<T>> {
        self.nodes.get(self.first_node(owner)?.get())
    }

    #[inline(always)]
    pub fn first_node(&self, owner: Index) -> Option<Index> {
        self.firsts.value(owner)
    }

    /// Whether no instance has ever had an item.
    #[inline(always)]
    pub fn is_unused(&self) -> bool {
        self.nodes.is_empty()
    }

    /// The node of an item, which stays the same for as long as the item is in its list.
    #[inline]
    pub fn find(&self, owner: Index, key: u32) -> Option<Index> {
        self.of(owner).last_up_to(key).filter(|&node| self.nodes[node].key == key)
    }

    /// Adds or replaces an item. Setting a list's keys in ascending order walks the list only once.
    #[inline]
    pub fn set(&mut self, owner: Index, key: u32, item: T) -> Index {
        let start = match self.recent {
            Some((last, node)) if last == owner && self.nodes[node].key <= key => Some(node),
            _ => self.firsts.value(owner),
        };
        let node = match (List { nodes: &self.nodes, next: start }).last_up_to(key) {
            Some(node) if self.nodes[node].key == key => node,
            before => self.insert_after(owner, before, Node { item, key, next: None }),
        };
        self.nodes[node].item = item;
        self.recent = Some((owner, node));
        node
    }

    #[inline(never)]
    fn insert_after(&mut self, owner: Index, before: Option<Index>, mut new: Node<T>) -> Index {
        let node = self.first_free.unwrap_or(Index::new(self.nodes.len()));
        new.next = self.link_after(owner, before).replace(node);
        match self.first_free {
            Some(_) => self.first_free = std::mem::replace(&mut self.nodes[node], new).next,
            None => self.nodes.push(new),
        }
        node
    }

    /// Removes from an instance's list each item that `keep` refuses. It may change the others.
    pub fn retain(&mut self, owner: Index, mut keep: impl FnMut(u32, &mut T) -> bool) {
        let (mut before, mut next) = (None, self.firsts.value(owner));
        while let Some(node) = next {
            let Node { item, key, next: after } = &mut self.nodes[node];
            next = *after;
            if keep(*key, item) {
                before = Some(node);
            } else {
                *after = self.first_free.replace(node);
                *self.link_after(owner, before) = next;
                self.recent = None;
            }
        }
    }

    pub fn remove(&mut self, owner: Index, key: u32) {
        self.retain(owner, |other, _| other != key);
    }

    pub fn clear(&mut self, owner: Index) {
        self.retain(owner, |_, _| false);
    }

    /// Every node. An unused one still holds the item that was removed.
    pub fn nodes_mut(&mut self) -> &mut [Node<T>] {
        &mut self.nodes
    }

    /// The link that follows the node `before`, or with `None` the start of the list.
    fn link_after(&mut self, owner: Index, before: Option<Index>) -> &mut Option<Index> {
        match before {
            Some(before) => &mut self.nodes[before].next,
            None => self.firsts.entry(owner),
        }
    }
}

impl<T> std::ops::Index<Index> for Lists<T> {
    type Output = T;

    #[inline]
    fn index(&self, node: Index) -> &T {
        &self.nodes[node].item
    }
}

impl<T> std::ops::IndexMut<Index> for Lists<T> {
    #[inline]
    fn index_mut(&mut self, node: Index) -> &mut T {
        &mut self.nodes[node].item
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
            lists.set(one, key, 'a');
        }
        lists.remove(one, 1);
        lists.remove(one, 7);
        lists.remove(other, 5);
        lists.set(other, 7, 'b');
        lists.set(one, 6, 'c');

        assert_eq!(Vec::from_iter(lists.of(one)), [(5, &'a'), (6, &'c'), (9, &'a')]);
        assert_eq!(Vec::from_iter(lists.of(other)), [(7, &'b')]);
        assert_eq!(lists.nodes.len(), 4);

        lists.retain(one, |_, item| *item == 'c');
        assert_eq!(Vec::from_iter(lists.of(one)), [(6, &'c')]);
    }

    #[test]
    fn setting_finds_the_same_node_in_any_order_and_after_a_removal() {
        let (mut lists, [one, other]) = (Lists::default(), [0, 1].map(Index::new));
        for (owner, key) in [(one, 5), (other, 9), (one, 9), (one, 1), (one, 9), (one, 5)] {
            assert_eq!(Some(lists.set(owner, key, ())), lists.find(owner, key));
        }
        lists.remove(one, 5);
        assert_eq!(lists.find(one, 5), None);
        lists.set(one, 6, ());
        assert!(lists.of(one).map(|(key, _)| key).eq([1, 6, 9]));
    }
}
