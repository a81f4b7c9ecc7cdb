//! Keeping the tables of what instances share from growing for ever.

use super::Crowd;

impl Crowd {
    /// Lets go of the gaits, masks and necks that nobody uses, once enough have piled up to pay for
    /// looking at everyone. Counting their users instead would tie every fade's end to one thread.
    pub(super) fn tidy_tables(&mut self) {
        if self.shared_len() <= 2 * self.tidied_len + self.slots.len() / 8 + 16 {
            return;
        }
        let mut gaits = std::mem::take(&mut self.gaits);
        let decks = self.indices().flat_map(|index| self.decks(index));
        let clocks = decks.flat_map(|(_, playback)| playback.clocks());
        gaits.keep_only(clocks.filter_map(|clock| clock.gait()));
        self.gaits = gaits;

        let mut masks = std::mem::take(&mut self.masks);
        let layers = self.indices().flat_map(|index| self.layers.of(index));
        masks.keep_only(layers.filter_map(|(_, layer)| layer.mask));
        self.masks = masks;

        let mut necks = std::mem::take(&mut self.necks);
        let gazes = self.indices().flat_map(|index| self.gazes.of(index));
        necks.keep_only(gazes.map(|(_, looking)| looking.neck));
        self.necks = necks;

        self.tidied_len = self.shared_len();
    }

    pub(super) fn shared_len(&self) -> usize {
        self.gaits.len() + self.masks.len() + self.necks.len()
    }
}
