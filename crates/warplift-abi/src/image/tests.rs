//! An image reads back as it was written, and a damaged one is refused.

use alloc::vec;

use super::*;
use crate::predicate::{MAX_DEPTH, MAX_TERMS, Operator, Predicate, Term};

const LENGTH: Term = Term::Param { index: 1, size: 8 };
const ADD: Term = Term::Apply(Operator::Add);

/// An image with every kind of item, and a variant whose predicate has these terms.
fn sample(terms: &[Term]) -> Image {
    let name = || String::from("näme");
    let unless = vec![Tag { offset: 0, size: 1, values: vec![2] }];
    let usage = Usage::Addresses(vec![Address {
        offset: 8,
        unless,
        writes: true,
        keeps: false,
        is_view: false,
    }]);
    let param = |size| Param { name: name(), size, align: 8, usage: usage.clone() };
    let params = vec![param(16), param(8)];
    let variants =
        vec![Variant { entry: name(), predicate: Predicate(terms.into()), divisors: Vec::new() }];
    let pieces = vec![Piece::Code(0, 2), Piece::Text(name())];
    let module = Module {
        arch: "sm_75".into(),
        code: b"ptx".into(),
        kernels: vec![Kernel {
            key: u128::MAX,
            entry: name(),
            path: name(),
            caller: Some(name()),
            params,
            variants,
            dependent_launch: true,
            tile_bytes: 98_304,
        }],
        absent: vec![Absent { key: 1, entry: name(), reason: name() }],
        statics: vec![Static { path: name(), symbol: name(), key: None, size: 4, writable: true }],
        relocations: vec![Relocation { symbol: name(), offset: 8, target: name(), addend: -1 }],
        stacks: vec![Stack { entry: name(), bytes: 1 << 40 }],
        sites: vec![Site { number: 3, file: name(), line: 1, column: 1, kernels: vec![0] }],
        parts: vec![Part { pieces, defines: vec![name()], ..Part::default() }],
        tables: vec![Table { symbol: name(), bytes: vec![1, 2] }],
        ..Module::default()
    };
    Image { modules: vec![module] }
}

#[test]
fn reads_back_with_the_runtimes_byte_on_either_side() {
    let image = sample(&[LENGTH]);
    let bytes = image.encode();
    for section in [[&[0][..], &bytes].concat(), [&bytes, &[0][..]].concat()] {
        assert_eq!(Image::decode(&section).as_ref(), Ok(&image));
    }
}

#[test]
fn names_what_is_wrong() {
    assert_eq!(Image::decode(&[0]), Err(DecodeError::Missing));
    let mut bytes = sample(&[LENGTH]).encode();
    for len in 1..bytes.len() {
        assert_eq!(Image::decode(&bytes[..len]), Err(DecodeError::Damaged));
    }
    bytes[MAGIC.len()] = 9;
    assert_eq!(Image::decode(&bytes), Err(DecodeError::Newer(9)));
}

#[test]
fn a_predicate_is_checked_as_it_is_read() {
    let nested = |depth| [vec![LENGTH; depth], vec![ADD; depth - 1]].concat();
    let chained = |sums| [vec![LENGTH], [LENGTH, ADD].repeat(sums)].concat();
    for (terms, fault) in [
        (nested(MAX_DEPTH), None),
        (nested(MAX_DEPTH + 1), Some(Invalid::TooDeep)),
        (chained(MAX_TERMS / 2 - 1), None),
        (chained(MAX_TERMS / 2), Some(Invalid::TooLong)),
        (vec![], Some(Invalid::Unbalanced)),
        (vec![LENGTH, LENGTH], Some(Invalid::Unbalanced)),
        (vec![LENGTH, ADD, LENGTH], Some(Invalid::Unbalanced)),
        (vec![Term::Param { index: 0, size: 16 }], Some(Invalid::NoSuchParam(0))),
        (vec![Term::Param { index: 1, size: 4 }], Some(Invalid::NoSuchParam(1))),
        (vec![Term::Param { index: 2, size: 8 }], Some(Invalid::NoSuchParam(2))),
        (vec![Term::Field { index: 0, offset: 12, size: 4 }], None),
        (vec![Term::Field { index: 0, offset: 13, size: 4 }], Some(Invalid::NoSuchParam(0))),
        (vec![Term::Field { index: 0, offset: 0, size: 3 }], Some(Invalid::NoSuchParam(0))),
        (vec![Term::Field { index: 2, offset: 0, size: 1 }], Some(Invalid::NoSuchParam(2))),
    ] {
        let refusal = Image::decode(&sample(&terms).encode()).err();
        assert_eq!(refusal, fault.map(DecodeError::Predicate), "{terms:?}");
    }
}

#[test]
fn a_reciprocal_gives_every_quotient() {
    let mut random = fastrand::Rng::with_seed(1);
    let near_powers = (0..=32).flat_map(|bit| [-1, 0, 1].map(|by| ((1_i64 << bit) + by) as u32));
    let others = Vec::from_iter((0..2000).map(|_| random.u32(..) >> random.u32(..32)));
    for divisor in near_powers.chain(others).filter(|&divisor| divisor != 0) {
        let reciprocal = Variant::reciprocal(divisor);
        let last = u32::MAX - u32::MAX % divisor;
        for n in [0, divisor - 1, divisor, last - 1, last, u32::MAX, random.u32(..)].map(u64::from)
        {
            let high = (n * (reciprocal & 0xffff_ffff)) >> 32;
            assert_eq!((n + high) >> (reciprocal >> 32), n / u64::from(divisor), "{n} / {divisor}");
        }
    }
}

/// Reads `count` seeded mutants of an image, and gives how many were accepted.
fn read_mutants(seed: u64, count: usize) -> usize {
    let whole = sample(&[LENGTH, Term::Number(1), ADD]).encode();
    let mut random = fastrand::Rng::with_seed(seed);
    let mutant = |_: &usize| {
        let mut bytes = whole.clone();
        for _ in 0..random.usize(1..=4) {
            let at = random.usize(..bytes.len());
            let piece = whole.iter().skip(random.usize(..whole.len())).take(random.usize(..40));
            match random.u8(..5) {
                0 => drop(bytes.remove(at)),
                // Runs of these are enormous lengths.
                1 => drop(bytes.splice(at..at, vec![0xff; random.usize(..20)])),
                2 => drop(bytes.splice(at..at, piece.copied())),
                _ => bytes[at] = random.u8(..),
            }
        }
        if random.u8(..8) != 0 {
            let len = bytes.len() as u64 - 20;
            bytes[12..20].copy_from_slice(&len.to_le_bytes());
        }
        let Ok(image) = Image::decode(&bytes) else { return false };
        for module in &image.modules {
            module.parts.iter().for_each(|part| drop(module.text_of(part)));
        }
        assert_eq!(Image::decode(&image.encode()), Ok(image));
        true
    };
    (0..count).filter(mutant).count()
}

#[test]
fn mutants_are_read_or_refused() {
    assert!((100..1900).contains(&read_mutants(0, 2000)));
}

#[test]
#[ignore = "takes 20 minutes"]
fn fuzz_the_reader() {
    extern crate std;
    let start = std::time::Instant::now();
    let seeds = (1..).take_while(|_| start.elapsed().as_secs() < 20 * 60);
    let whole: Vec<_> = seeds.map(|seed| read_mutants(seed, 1000)).collect();
    std::println!("{}000 mutants, {} read", whole.len(), whole.iter().sum::<usize>());
}
