//! Finds repeated runs of bytes, looking one byte ahead for a better one.

const WINDOW: usize = 32_768;
const SHORTEST: usize = 4;
const LONGEST: usize = 258;
/// A match of the shortest length is not worth more distance than this.
const FARTHEST_SHORT: usize = 4096;
/// A match this long is taken without looking one byte ahead.
const GOOD_ENOUGH_TO_TAKE: usize = 16;
/// A match this long ends the search at its position.
const GOOD_ENOUGH_TO_STOP: usize = 128;
const MOST_CANDIDATES: usize = 128;
const TOKENS_PER_BLOCK: usize = 16_384;
const HASH_BITS: u32 = 17;

#[derive(Clone, Copy)]
pub(super) enum Token {
    Literal(u8),
    Repeat { length: usize, distance: usize },
}

impl Token {
    fn length(self) -> usize {
        if let Self::Repeat { length, .. } = self { length } else { 1 }
    }
}

/// Gives `write` each block's tokens, and its bytes if it may be stored as it is.
pub(super) fn split(data: &[u8], mut write: impl FnMut(&[Token], Option<&[u8]>)) {
    let mut finder = Finder::new(data);
    let (mut tokens, mut block_start, mut position, mut upcoming) = (Vec::new(), 0, 0, None);
    while position < data.len() {
        let here = upcoming.take().unwrap_or_else(|| finder.best_at(position));
        let ahead = position + 1;
        finder.slide_for(ahead);
        let is_worth_a_look = here.length() < GOOD_ENOUGH_TO_TAKE && ahead + here.length() < data.len();
        upcoming = is_worth_a_look.then(|| finder.best_at(ahead));
        let token = match upcoming {
            Some(better) if here.length() == 1 || better.length() > here.length() => {
                Token::Literal(data[position])
            }
            _ => {
                upcoming = None;
                here
            }
        };
        tokens.push(token);
        position += token.length();
        if tokens.len() == TOKENS_PER_BLOCK || position == data.len() {
            write(&tokens, (block_start >= finder.floor).then(|| &data[block_start..position]));
            tokens.clear();
            block_start = position;
        }
    }
}

struct Finder<'a> {
    data: &'a [u8],
    /// For each position, the one before it whose four bytes have the same hash.
    earlier: Vec<Option<usize>>,
    /// The start of the two windows that a streaming writer would still hold.
    floor: usize,
}

impl<'a> Finder<'a> {
    fn new(data: &'a [u8]) -> Self {
        let mut latest = vec![None; 1 << HASH_BITS];
        let earlier = data.array_windows().enumerate().map(|(position, bytes)| {
            let hash = u32::from_be_bytes(*bytes).wrapping_mul(0x1e35_a7bd) >> (32 - HASH_BITS);
            latest[hash as usize].replace(position)
        });
        Self { data, earlier: earlier.collect(), floor: 0 }
    }

    fn slide_for(&mut self, position: usize) {
        let end = self.floor + 2 * WINDOW;
        if end < self.data.len() && position + SHORTEST + LONGEST > end {
            self.floor += WINDOW;
        }
    }

    /// The longest match, and of those the nearest; or else the byte itself.
    fn best_at(&mut self, position: usize) -> Token {
        self.slide_for(position);
        let wanted = &self.data[position..self.data.len().min(position + LONGEST)];
        let before = |position: &usize| *self.earlier.get(*position)?;
        let reach = position.saturating_sub(WINDOW).max(self.floor);
        let candidates = std::iter::successors(before(&position), before).take_while(|start| *start >= reach);
        let mut best = Token::Literal(wanted[0]);
        for start in candidates.take(MOST_CANDIDATES) {
            let length = wanted.iter().zip(&self.data[start..]).take_while(|(a, b)| a == b).count();
            let distance = position - start;
            if length > best.length() && length >= SHORTEST + usize::from(distance > FARTHEST_SHORT) {
                best = Token::Repeat { length, distance };
            }
            if best.length() >= wanted.len().min(GOOD_ENOUGH_TO_STOP) {
                break;
            }
        }
        best
    }
}
