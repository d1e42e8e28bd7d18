//! Odd, hostile and very large text.

use std::fmt::Write;

use warplift_sim::ErrorKind::*;
use warplift_sim::{Device, Error, Module, Properties};

use crate::harness::{Buffer, HEADER, REGISTERS, args, launch, random};

/// Loads a module and decodes all its kernels.
fn decode(ptx: &str) -> Result<(), Error> {
    let mut properties = Properties::default();
    properties.total_memory = 1 << 20;
    let module = Module::load(&Device::new(properties), ptx)?;
    module.kernel_names().try_for_each(|name| module.kernel(name).map(drop))
}

#[test]
fn takes_text_as_editors_save_it() {
    let ptx = format!(
        "\u{feff}{HEADER}.file 1 \"caf\u{e9} {{\\\".rs\"\n.entry k() {{ /* }} */ // \u{e9}\nret; }}"
    );
    decode(&ptx.replace('\n', "\r\n")).unwrap();
}

#[test]
fn names_what_is_wrong() {
    let deep = |open: &str, close: &str| open.repeat(100_000) + &close.repeat(100_000);
    let kernel = |body: &str| format!(".entry k() {{ {REGISTERS}\n{body} }}");
    for (text, kind, message) in [
        (kernel("mov.u32 r8, 0;"), InvalidPtx, "PTX line 5: `r8` is not declared"),
        (kernel("add.u64 d0, r0, 1;"), InvalidPtx, "`r0` is not a register that can hold a `.u64`"),
        (kernel("bra nowhere;"), InvalidPtx, "`nowhere` is not declared"),
        (kernel("a: a: ret;"), InvalidPtx, "`a` is declared twice"),
        (kernel("mov.u32 r0 1;"), InvalidPtx, "expected `,` or `;`, found `1`"),
        (kernel(".local .b8 big[999999999];"), InvalidPtx, "bytes of local memory"),
        (kernel(".shared .b8 big[50000]; mov.u32 r0, big;"), InvalidPtx, "static shared memory"),
        (kernel(&deep("{", "}")), Unsupported, "nesting deeper than 100"),
        (kernel(&format!("mov.u32 r0, {};", deep("(", ")"))), Unsupported, "nesting deeper"),
        (".entry k() .blocksareclusters { ret; }".into(), Unsupported, "`.blocksareclusters`"),
        (".global .u32 a[2] = {1, 2, 3};".into(), InvalidPtx, "too many initial values"),
        (".global .u64 a[99999999999][99999999999];".into(), InvalidPtx, "a variable is over"),
        (".global .u8 a[99999999999];".into(), OutOfMemory, "can't allocate"),
        (".const .u8 a[65537];".into(), InvalidPtx, "constant memory"),
        (".global .u8 a, a;".into(), InvalidPtx, "defined twice"),
        ("/* open".into(), InvalidPtx, "never closed"),
        (".entry k() {".into(), InvalidPtx, "found the end of the text"),
    ] {
        let error = decode(&format!("{HEADER}{text}")).unwrap_err();
        assert!(
            error.kind() == kind && error.message().contains(message),
            "{text:.200}: {error:?}"
        );
    }
}

#[test]
fn refuses_text_past_its_limits_at_once() {
    // SAFETY: zeros are UTF-8. Checking them would touch a gigabyte that the parser must not.
    let huge = unsafe { String::from_utf8_unchecked(vec![0; (1 << 30) + 1]) };
    let long = format!("{HEADER}.entry k() {{ {} }}", "ret;".repeat((1 << 22) + 1));
    // A loop keeps them all live. Each takes 256 bytes in a warp.
    let adds = (0..=1 << 18).step_by(2).map(|i| format!("add.u64 w0, w{i}, w{};", i + 1));
    let wide = format!(
        "{HEADER}.entry k() {{ .reg .b64 w<300000>; again: {} bra again; }}",
        String::from_iter(adds)
    );
    for (text, message) in [
        (huge, "the limit is 1073741824"),
        (long, "over 4194304 statements"),
        (wide, "too many registers live at once"),
    ] {
        let start = cpu_time::ThreadTime::now();
        let error = decode(&text).unwrap_err();
        assert!(error.kind() == Unsupported && error.message().contains(message), "{error:?}");
        assert!(start.elapsed().as_secs() < 2, "{message}: it took {:?}", start.elapsed());
    }
}

/// Whole modules for the fuzzer: every instruction and kernel of the other tests, and declarations.
fn corpus() -> Vec<String> {
    let instructions = include_str!("../data/instructions.txt").lines();
    let bodies = instructions.filter_map(|line| Some(("", line.split("||").nth(1)?)));
    let kernels = include_str!("../data/kernels.ptx").split("\n//== ").skip(1);
    let kernels = kernels.filter_map(|case| Some(case.split_once('\n')?.1));
    let declarations = (
        ".file 1 \"a.rs\" .global .align 8 .u64 t[2][2] = {{generic(t)+8, 0xff(t)}, {(1<<3)/2, -1}};
        .const .f32 c[] = {0f3f800000, 1.5e3}; .extern .shared .b8 s[]; .extern .func free(.param .b64 p);
        .func (.param .b32 r) f(.reg .b32 a) { .loc 1 2 3, function_name n+1, inlined_at 1 2 3
        st.param.b32 [r], a; } .alias g, f; .section .debug_str { n: .b8 1, 0 }",
        "l: .branchtargets x, y; x: brx.idx r0, l; y: { .param .b32 v; call (v), g, (r0); }",
    );
    bodies
        .chain([declarations])
        .chain(kernels.map(|case| case.split_once("//--").unwrap_or(("", case))))
        .map(|(outer, body)| {
            format!("{outer} .entry k() {{ {REGISTERS} .local .b8 own[32]; {body}; }}")
        })
        .map(|text| text.replace("EXPECT", "setp.ne.b32 p7,"))
        .collect()
}

/// Decodes `count` seeded mutants of the corpus, and gives how many were still PTX.
fn decode_mutants(seed: u64, count: usize) -> usize {
    const ODD: [&str; 12] =
        ["{", "}", "(", "[", "\"", "/*", "é", "\0", "-", "4294967296", "18446744073709551615", "0"];
    let words = |text: &'_ str| {
        let spaced = text.replace('.', " .").replace(',', " , ").replace(';', " ; ");
        spaced.split(' ').filter(|word| !word.is_empty()).map(str::to_owned).collect::<Vec<_>>()
    };
    let texts: Vec<_> = corpus().iter().map(|text| words(text)).collect();
    let mut bits = random(seed);
    let mut below = |limit: usize| bits.next().unwrap() as usize % limit;
    let mut decoded = 0;
    for _ in 0..count {
        let (mut text, donor) = (texts[below(texts.len())].clone(), &texts[below(texts.len())]);
        for _ in 0..[1, 1, 2, 5][below(4)] {
            let (at, word) = (below(text.len()), donor[below(donor.len())].clone());
            let within = text[at].floor_char_boundary(below(text[at].len() + 1));
            match below(8) {
                0 => drop(text.remove(at)),
                1 => text.insert(at, word),
                2 => text[at] = ODD[below(ODD.len())].into(),
                3 => text[at].insert_str(within, ODD[below(ODD.len())]),
                4 => text[at].truncate(within),
                _ => text[at] = word,
            }
        }
        let text = text.iter().fold(HEADER.to_owned(), |mut all, word| {
            let joins = word.starts_with('.')
                && all.ends_with(|c: char| c.is_ascii_digit())
                && word[1..].starts_with(|c: char| c.is_ascii_digit());
            all.extend([if joins { "" } else { " " }, word]);
            all
        });
        let start = cpu_time::ThreadTime::now();
        let outcome = std::panic::catch_unwind(|| decode(&text).is_ok());
        decoded += usize::from(outcome.unwrap_or_else(|_| panic!("the mutant was:\n{text}")));
        assert!(start.elapsed().as_secs() < 1, "this mutant is slow:\n{text}");
    }
    decoded
}

#[test]
#[ignore = "takes 20 minutes"]
fn fuzz_the_parser() {
    let start = std::time::Instant::now();
    let seeds = (10..).take_while(|_| start.elapsed().as_secs() < 20 * 60);
    let decoded: Vec<_> = seeds.map(|seed| decode_mutants(seed, 1000)).collect();
    println!("{}000 mutants, {} decoded", decoded.len(), decoded.iter().sum::<usize>());
}

#[test]
fn mutated_text_never_panics() {
    let decoded = decode_mutants(9, 20_000);
    assert!(decoded > 1000, "only {decoded} mutants got through the decoder");
}

#[test]
fn a_function_of_100_000_registers_runs_in_a_full_block() {
    let mut body = String::new();
    for i in 1..100_000 {
        writeln!(body, "add.u32 %r{i}, %r{}, 1;", i - 1).unwrap();
        if i % 10 == 0 {
            writeln!(
                body,
                "setp.eq.u32 p0, %r{i}, 0; @p0 bra L{i}; add.u32 %r{i}, %r{i}, 1; L{i}:"
            )
            .unwrap();
        }
    }
    let ptx = format!(
        "{HEADER} .entry k(.param .u64 out) {{ {REGISTERS} .reg .b32 %r<4000000000>; mov.u32 %r0, %tid.x;
        {body} ld.param.u64 d0, [out]; red.max.u32 [d0], %r99999; }}"
    );
    let device = Device::default();
    let out = Buffer::<u32>::zeroed(&device, 1);
    launch(&Module::load(&device, &ptx).unwrap(), "k", 1, 1024, args![out.address]).unwrap();
    assert_eq!(out.read(), [1023 + 99_999 + 9_999]);
}
