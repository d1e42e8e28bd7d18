//! Adds the stable form of a nightly intrinsic to rustc's error, since programs for cuda-oxide use many.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

/// The intrinsics whose name is this and then `f32` or `f64`, each with that type's method.
#[rustfmt::skip]
const FLOAT_METHODS: &[(&str, &str)] = &[
    ("ceil", "ceil"), ("copysign", "copysign"), ("cos", "cos"), ("exp", "exp"), ("exp2", "exp2"),
    ("fabs", "abs"), ("floor", "floor"), ("fma", "mul_add"), ("fmuladd", "mul_add"), ("log", "ln"),
    ("log10", "log10"), ("log2", "log2"), ("maximum_number_nsz_", "max"), ("maxnum", "max"),
    ("minimum_number_nsz_", "min"), ("minnum", "min"), ("pow", "powf"), ("powi", "powi"),
    ("rint", "round_ties_even"), ("round", "round"), ("round_ties_even_", "round_ties_even"),
    ("sin", "sin"), ("sqrt", "sqrt"), ("trunc", "trunc"),
];

/// The other intrinsics, each with its stable form.
#[rustfmt::skip]
const OTHERS: &[(&str, &str)] = &[
    ("fadd_fast fadd_algebraic", "a + b"), ("fsub_fast fsub_algebraic", "a - b"),
    ("fmul_fast fmul_algebraic", "a * b"), ("fdiv_fast fdiv_algebraic", "a / b"),
    ("frem_fast frem_algebraic", "a % b"), ("exact_div unchecked_div", "a / b"),
    ("unchecked_rem", "a % b"), ("unchecked_shl", "a << b"), ("unchecked_shr", "a >> b"),
    ("fabs", "x.abs()"), ("float_to_int_unchecked", "x.to_int_unchecked()"),
    ("ctpop", "x.count_ones()"), ("ctlz ctlz_nonzero", "x.leading_zeros()"),
    ("cttz cttz_nonzero", "x.trailing_zeros()"), ("bswap", "x.swap_bytes()"),
    ("bitreverse", "x.reverse_bits()"), ("rotate_left", "x.rotate_left(n)"),
    ("rotate_right", "x.rotate_right(n)"), ("wrapping_add", "a.wrapping_add(b)"),
    ("wrapping_sub", "a.wrapping_sub(b)"), ("wrapping_mul", "a.wrapping_mul(b)"),
    ("saturating_add", "a.saturating_add(b)"), ("saturating_sub", "a.saturating_sub(b)"),
    ("unchecked_add", "a.unchecked_add(b)"), ("unchecked_sub", "a.unchecked_sub(b)"),
    ("unchecked_mul", "a.unchecked_mul(b)"), ("add_with_overflow", "a.overflowing_add(b)"),
    ("sub_with_overflow", "a.overflowing_sub(b)"), ("mul_with_overflow", "a.overflowing_mul(b)"),
    ("volatile_load", "pointer.read_volatile()"), ("volatile_store", "pointer.write_volatile(x)"),
    ("offset", "pointer.offset(n)"), ("arith_offset", "pointer.wrapping_offset(n)"),
    ("assume", "core::hint::assert_unchecked"), ("unreachable", "core::hint::unreachable_unchecked"),
    ("black_box", "core::hint::black_box"), ("likely unlikely cold_path", "core::hint::cold_path"),
    ("select_unpredictable", "core::hint::select_unpredictable"), ("abort", "panic!()"),
];

/// How many source files are searched for a crate's intrinsics.
const MOST_FILES: usize = 2000;

fn advice_for(intrinsic: &str) -> Option<String> {
    let of_float = |ty| {
        let stem = intrinsic.strip_suffix(ty)?;
        FLOAT_METHODS.iter().find(|row| row.0 == stem).map(|(_, method)| format!("{ty}::{method}"))
    };
    let other = OTHERS.iter().find(|(names, _)| names.split(' ').any(|name| name == intrinsic));
    let form = of_float("f32").or_else(|| of_float("f64")).or(other.map(|row| row.1.into()))?;
    Some(format!("on stable Rust, `{intrinsic}` is `{form}`, which works in kernels too"))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
}

/// The names that follow `intrinsics::` in some source, alone or in braces.
fn named_in(source: &str) -> impl Iterator<Item = &str> {
    source.split("intrinsics::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => words(list.split('}').next().unwrap_or_default()).take(usize::MAX),
        None => words(rest).take(1),
    })
}

/// The advice for each intrinsic that the sources beside and below a crate's root name.
fn advice_for_crate(root: &Path) -> BTreeSet<String> {
    let mut advice = BTreeSet::new();
    let mut paths = Vec::from_iter(root.parent().map(|folder| Path::new(".").join(folder)));
    for _ in 0..MOST_FILES {
        let Some(path) = paths.pop() else { break };
        if path.extension().is_some_and(|extension| extension == "rs") {
            let source = fs::read_to_string(path).unwrap_or_default();
            advice.extend(named_in(&source).filter_map(advice_for));
        } else if !path.ends_with("target") {
            paths.extend(
                fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path()),
            );
        }
    }
    advice
}

/// What there is to say about one of rustc's diagnostics.
fn advice(diagnostic: &Value) -> Option<BTreeSet<String>> {
    let span = &diagnostic["spans"][0];
    let line = &span["text"][0];
    let column = |end: &str| Some((line[end].as_u64()? as usize).saturating_sub(1));
    let marked = line["text"].as_str()?.chars().take(column("highlight_end")?);
    let marked = String::from_iter(marked.skip(column("highlight_start")?));
    let is_marked = |name| words(&marked).any(|word| word == name);
    let mut advice = BTreeSet::new();
    match diagnostic["code"]["code"].as_str()? {
        // With the feature refused thus, rustc reports none of its uses.
        "E0554" if is_marked("core_intrinsics") => {
            advice = advice_for_crate(Path::new(span["file_name"].as_str()?));
        }
        "E0658" if diagnostic["message"].as_str()?.contains("`core_intrinsics`") => {
            advice.extend(words(&marked).filter_map(advice_for));
        }
        "E0554" | "E0725" if is_marked("f16") => {
            advice
                .insert("on stable Rust, `f16` is `half::f16`, which works in kernels too".into());
        }
        _ => {}
    }
    Some(advice)
}

/// One line of rustc's JSON with a `help` for each stable form, if it is such an error.
pub fn with_stable_forms(line: &[u8]) -> Option<Vec<u8>> {
    let is_about_features = |text: &&str| text.contains("core_intrinsics") || text.contains("f16");
    let text = str::from_utf8(line).ok().filter(is_about_features)?;
    let mut diagnostic: Value = serde_json::from_str(text).ok()?;
    let advice = advice(&diagnostic).filter(|advice| !advice.is_empty())?;
    let mut rendered = diagnostic["rendered"].as_str()?.trim_end().to_owned();
    for message in advice {
        rendered += &format!("\n  = help: {message}");
        let help = json!({"message": message, "level": "help", "spans": [], "children": []});
        diagnostic["children"].as_array_mut()?.push(help);
    }
    diagnostic["rendered"] = (rendered + "\n\n").into();
    serde_json::to_vec(&diagnostic).ok()
}
