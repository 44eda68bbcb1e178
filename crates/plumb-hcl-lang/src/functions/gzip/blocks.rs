//! Writes a block in the smallest of DEFLATE's three forms. Of equals, fixed codes win, then dynamic.

use itertools::Itertools;

use super::{huffman::Code, matches::Token};

const END_OF_BLOCK: usize = 256;
/// The order in which the header lists the code that its own lengths are written in.
const HEADER_ORDER: [usize; 19] = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

/// A symbol and the plain bits after it.
#[derive(Clone, Copy)]
struct Symbol {
    number: usize,
    extra: (usize, u8),
}

impl Symbol {
    fn bare(number: usize) -> Self {
        Self { number, extra: (0, 0) }
    }

    /// Lengths and distances share a scheme: each further `2^group` symbols take one more extra bit.
    fn ranged(first: usize, value: usize, group: u32) -> Self {
        let width = value.max(1).ilog2().saturating_sub(group);
        Self {
            number: first + ((width as usize) << group) + (value >> width),
            extra: (value % (1 << width), width as u8),
        }
    }

    /// The literal or length, and the distance.
    fn of(token: Token) -> (Self, Option<Self>) {
        match token {
            Token::Literal(byte) => (Self::bare(byte.into()), None),
            Token::Repeat { length, distance } => {
                let length = if length == 258 { Self::bare(285) } else { Self::ranged(257, length - 3, 2) };
                (length, Some(Self::ranged(0, distance - 1, 1)))
            }
        }
    }
}

/// How often each symbol occurs, up to the last that does.
fn tally(symbols: impl Iterator<Item = Symbol>) -> Vec<usize> {
    let mut counts = Vec::new();
    for symbol in symbols {
        counts.resize(counts.len().max(symbol.number + 1), 0);
        counts[symbol.number] += 1;
    }
    counts
}

#[derive(Default)]
pub(super) struct Bits {
    bytes: Vec<u8>,
    length: usize,
}

impl Bits {
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    fn put(&mut self, (value, width): (usize, u8)) {
        self.bytes.resize((self.length + usize::from(width)).div_ceil(8), 0);
        for bit in 0..width {
            self.bytes[self.length / 8] |= ((value >> bit) as u8 & 1) << (self.length % 8);
            self.length += 1;
        }
    }

    fn symbol(&mut self, code: &Code, symbol: Symbol) {
        self.put(code.word(symbol.number));
        self.put(symbol.extra);
    }

    pub fn stored(&mut self, plain: &[u8], is_last: bool) {
        self.put((is_last.into(), 3));
        let length = plain.len() as u16;
        self.bytes.extend([&length.to_le_bytes(), &(!length).to_le_bytes(), plain].concat());
        self.length = self.bytes.len() * 8;
    }

    pub fn block(&mut self, tokens: &[Token], plain: Option<&[u8]>) {
        let symbols =
            tokens.iter().copied().map(Symbol::of).chain([(Symbol::bare(END_OF_BLOCK), None)]).collect_vec();
        let literals = tally(symbols.iter().map(|(literal, _)| *literal));
        // A distance code is written even if nothing uses it, and is counted as used once.
        let distances = Some(tally(symbols.iter().filter_map(|(_, distance)| *distance)));
        let distances = distances.filter(|counts| !counts.is_empty()).unwrap_or_else(|| vec![1]);
        let extra: usize = symbols
            .iter()
            .flat_map(|(a, b)| [Some(*a), *b])
            .flatten()
            .map(|symbol| usize::from(symbol.extra.1))
            .sum();
        let cost =
            |[literal, distance]: &[Code; 2]| 3 + literal.cost(&literals) + distance.cost(&distances) + extra;

        let (fixed, dynamic) =
            (fixed_codes(), [Code::cheapest(&literals, 15), Code::cheapest(&distances, 15)]);
        let header = header(&dynamic);
        let dynamic_cost =
            cost(&dynamic) + header.iter().map(|(_, width)| usize::from(*width)).sum::<usize>();
        let is_smaller =
            |plain: &&[u8]| plain.len() <= 0xffff && (plain.len() + 5) * 8 < dynamic_cost.min(cost(&fixed));
        if let Some(plain) = plain.filter(is_smaller) {
            return self.stored(plain, false);
        }
        let (form, header, codes) =
            if dynamic_cost < cost(&fixed) { (0b100, header, dynamic) } else { (0b010, Vec::new(), fixed) };
        [(form, 3)].into_iter().chain(header).for_each(|field| self.put(field));
        for (literal, distance) in symbols {
            self.symbol(&codes[0], literal);
            distance.into_iter().for_each(|distance| self.symbol(&codes[1], distance));
        }
    }
}

fn fixed_codes() -> [Code; 2] {
    [[&[8; 144][..], &[9; 112], &[7; 24], &[8; 8]].concat(), vec![5; 30]].map(Code::with_lengths)
}

/// The fields that describe a block's own codes.
fn header([literal, distance]: &[Code; 2]) -> Vec<(usize, u8)> {
    let runs = literal.lengths.iter().chain(&distance.lengths).dedup_with_count();
    let symbols = runs.flat_map(|(count, length)| run(usize::from(*length), count)).collect_vec();
    let code = Code::cheapest(&tally(symbols.iter().copied()), 7);
    let listed = HEADER_ORDER.map(|symbol| usize::from(code.lengths.get(symbol).copied().unwrap_or(0)));
    let listed = &listed[..=listed.iter().rposition(|length| *length > 0).unwrap_or(0).max(3)];
    let sizes = [(literal.lengths.len() - 257, 5), (distance.lengths.len() - 1, 5), (listed.len() - 4, 4)];
    let lengths = symbols.iter().flat_map(|symbol| [code.word(symbol.number), symbol.extra]);
    sizes.into_iter().chain(listed.iter().map(|length| (*length, 3))).chain(lengths).collect()
}

/// One code length, so many times over.
fn run(length: usize, mut count: usize) -> Vec<Symbol> {
    let mut symbols = Vec::new();
    while count > 0 {
        let (taken, symbol) = match (length, count) {
            (0, 11..) => (count.min(138), Symbol { number: 18, extra: (count.min(138) - 11, 7) }),
            (0, 3..) => (count, Symbol { number: 17, extra: (count - 3, 3) }),
            (_, 3..) if !symbols.is_empty() => {
                (count.min(6), Symbol { number: 16, extra: (count.min(6) - 3, 2) })
            }
            _ => (1, Symbol::bare(length)),
        };
        symbols.push(symbol);
        count -= taken;
    }
    symbols
}
