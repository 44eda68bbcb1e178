use itertools::Itertools;

/// A prefix code, given by the length of each symbol's word. Zero is for a symbol that has none.
pub(super) struct Code {
    pub lengths: Vec<u8>,
    words: Vec<u16>,
}

impl Code {
    /// The canonical code with these lengths.
    pub fn with_lengths(lengths: Vec<u8>) -> Self {
        let (mut words, mut next) = (vec![0; lengths.len()], 0u32);
        for length in 1..=15 {
            for symbol in lengths.iter().positions(|candidate| *candidate == length) {
                words[symbol] = (next as u16).reverse_bits() >> (16 - length);
                next += 1;
            }
            next <<= 1;
        }
        Self { lengths, words }
    }

    /// The cheapest code with no word longer than `limit`, by the package-merge algorithm.
    pub fn cheapest(counts: &[usize], limit: usize) -> Self {
        let used =
            counts.iter().positions(|count| *count > 0).sorted_by_key(|symbol| counts[*symbol]).collect_vec();
        let mut lengths = vec![0; counts.len()];
        if let [only] = used[..] {
            lengths[only] = 1;
        }
        // Each item is a weight and whether it is a symbol. Of equal weights, the package comes first.
        let mut levels: Vec<Vec<(usize, bool)>> = Vec::new();
        for _ in 0..limit.min(used.len().saturating_sub(1)) {
            let below = levels.last().map_or(&[][..], Vec::as_slice);
            let packages = below.iter().tuples().map(|(a, b)| (a.0 + b.0, false));
            levels.push(packages.merge(used.iter().map(|symbol| (counts[*symbol], true))).collect());
        }
        let mut taken = 2 * used.len().saturating_sub(1);
        for level in levels.iter().rev() {
            let symbols = level.iter().take(taken).filter(|(_, is_symbol)| *is_symbol).count();
            used[..symbols].iter().for_each(|symbol| lengths[*symbol] += 1);
            taken = 2 * (taken - symbols);
        }
        Self::with_lengths(lengths)
    }

    /// The word, lowest bit first, and its length.
    pub fn word(&self, symbol: usize) -> (usize, u8) {
        (self.words[symbol].into(), self.lengths[symbol])
    }

    /// The bits needed for symbols that occur so many times.
    pub fn cost(&self, counts: &[usize]) -> usize {
        counts.iter().zip(&self.lengths).map(|(count, length)| count * usize::from(*length)).sum()
    }
}
