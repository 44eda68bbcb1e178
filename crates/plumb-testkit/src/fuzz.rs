//! Seeded mutation fuzzing. Every run tries the same inputs, so a failure always comes back.
//!
//! Each test names how many inputs suit an ordinary run. `PLUMB_FUZZ=100` tries a hundred times as many.

use std::{
    collections::BTreeMap,
    io::Write,
    panic::{AssertUnwindSafe, catch_unwind},
};

pub use fastrand::Rng;

use crate::mutation;

/// How many accepted inputs are kept to be mutated further.
const MOST_KEPT: usize = 200;

/// Gives `check` mutations of the seeds' bytes. It says whether it accepted the input, and panics on a fault.
pub fn fuzz_bytes(runs: usize, seeds: &[impl AsRef<[u8]>], check: impl FnMut(&[u8]) -> bool) {
    evolve(runs, seeds, mutation::bytes, check);
}

/// As [`fuzz_bytes`], for a reader of text.
pub fn fuzz_text(runs: usize, seeds: &[impl AsRef<[u8]>], mut check: impl FnMut(&str) -> bool) {
    evolve(runs, seeds, mutation::bytes, |bytes| check(&String::from_utf8_lossy(bytes)));
}

/// As [`fuzz_text`], for seeds of one or more JSON documents. Most inputs are well-formed, and so get far.
pub fn fuzz_json(runs: usize, seeds: &[impl AsRef<[u8]>], mut check: impl FnMut(&str) -> bool) {
    evolve(runs, seeds, mutation::json, |bytes| check(&String::from_utf8_lossy(bytes)));
}

/// Gives `check` the texts that `make` draws.
pub fn fuzz_drawn(
    runs: usize,
    mut make: impl FnMut(&mut Rng) -> String,
    mut check: impl FnMut(&str) -> bool,
) {
    evolve(runs, &[""], |rng, _, _| make(rng).into(), |bytes| check(&String::from_utf8_lossy(bytes)));
}

fn evolve(
    runs: usize,
    seeds: &[impl AsRef<[u8]>],
    mut mutate: impl FnMut(&mut Rng, &[u8], &[u8]) -> Vec<u8>,
    mut check: impl FnMut(&[u8]) -> bool,
) {
    let factor = std::env::var("PLUMB_FUZZ").ok().map(|text| text.parse().expect("PLUMB_FUZZ is a number"));
    let runs = runs * factor.unwrap_or(1);
    let mut kept: Vec<Vec<u8>> = seeds.iter().map(|seed| seed.as_ref().to_vec()).collect();
    let longest_kept = 2 * kept.iter().map(Vec::len).max().unwrap_or(0) + 200;
    let (mut rng, mut accepted, mut faults) = (Rng::with_seed(1), 0, BTreeMap::<String, Vec<u8>>::new());
    for _ in 0..runs {
        let among = if rng.bool() { seeds.len() } else { kept.len() };
        let (base, other) = (rng.usize(..among), rng.usize(..kept.len()));
        let input = mutate(&mut rng, &kept[base], &kept[other]);
        match catch_unwind(AssertUnwindSafe(|| check(&input))) {
            Ok(false) => {}
            Ok(true) => {
                accepted += 1;
                if kept.len() == seeds.len() + MOST_KEPT {
                    kept.swap_remove(rng.usize(seeds.len()..kept.len()));
                }
                kept.extend(Some(input).filter(|input| input.len() <= longest_kept));
            }
            Err(panic) => {
                let message = panic.downcast_ref::<String>().map(String::as_str);
                let message = message.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
                let kind = message.chars().take(40).filter(|c| !c.is_ascii_digit()).collect();
                let shortest = faults.entry(kind).or_insert_with(|| input.clone());
                if input.len() < shortest.len() {
                    *shortest = input;
                }
            }
        }
    }
    if factor.is_some() {
        let test = std::thread::current().name().unwrap_or("a test").to_owned();
        // The test harness captures `eprintln!`, and would hide the counts.
        let _ = writeln!(std::io::stderr(), "fuzzed {test}: {runs} inputs, {accepted} accepted");
    }
    let shown = |(kind, input): (&String, &Vec<u8>)| {
        format!("\nfault {kind:?} on {:?}", String::from_utf8_lossy(input))
    };
    assert!(faults.is_empty(), "{}", faults.iter().take(10).map(shown).collect::<String>());
    assert!(accepted > 0, "no input was accepted, so little was tried");
}
