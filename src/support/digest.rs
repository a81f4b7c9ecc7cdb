//! A hash of a few words that is quick enough to take of every instance in every frame.

/// Stands for the words that went into it. Two different lists of words have a chance of about 2⁻⁶⁴
/// of giving one digest. It is never stored, and is no defence against forgery.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Digest(u64);

impl Digest {
    #[inline(always)]
    #[must_use]
    pub fn and(self, word: u64) -> Self {
        self.and_pair(word, 0)
    }

    /// Folding the halves of a 128-bit product makes every bit of the result depend on every other.
    #[inline(always)]
    #[must_use]
    pub fn and_pair(self, first: u64, second: u64) -> Self {
        const NOISE: [u64; 2] = [0x2545_f491_4f6c_dd1d, 0x9e37_79b9_7f4a_7c15];
        let product = u128::from(self.0 ^ first ^ NOISE[0]) * u128::from(second ^ NOISE[1]);
        Self((product >> 64) as u64 ^ product as u64)
    }

    #[inline(always)]
    #[must_use]
    pub fn and_all(self, words: impl IntoIterator<Item = u64>) -> Self {
        words.into_iter().fold(self, Self::and)
    }

    #[inline(always)]
    #[must_use]
    pub fn join(self, word: u64, other: Self) -> Self {
        self.and_pair(word, other.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_lists_of_small_fields_all_differ() {
        let words =
            || (0..300_u32).map(|it| (u64::from(it / 60), (f64::from(it % 60) / 32.0).to_bits()));
        let singles = words().map(|(clip, time)| Digest::default().and_pair(clip, time));
        let pairs = singles
            .clone()
            .flat_map(|first| words().map(move |(clip, time)| first.and_pair(clip, time)));
        let all = std::collections::HashSet::<_>::from_iter(singles.chain(pairs));
        assert_eq!(all.len(), 300 + 300 * 300);
    }
}
