//! Measures how the device compiler's time and memory grow with the program.

use std::process::Stdio;

use anyhow::{Result, ensure};
use wait4::Wait4;
use warplift_test_support::{Project, Run, build};

use crate::fuzz::with_quick_host;
use crate::suite::PROFILES;

/// Kernels, and the lines of each. The first shows the fixed cost.
const SIZES: [(usize, usize); 5] = [(1, 1), (20, 30), (200, 30), (1, 1_000), (1, 10_000)];

/// What a kernel's lines are drawn from. `#` is a number, and capitals are variables.
const LINES: [&str; 16] = [
    "A = B.wrapping_mul(#).wrapping_add(C);",
    "A ^= B.rotate_left(# % 32) & (C >> 3);",
    "A = (B >> 2) + (C & #);",
    "X = Y * #.5 + Z;",
    "X = (X - Y) * (Z + #.0);",
    "X += (A as f32).min(#.0) / (Y.abs() + 1.0);",
    "A ^= words[i + #];",
    "X += reals[(A & 1023) as usize + #] * Y;",
    "A = A.wrapping_add(words[(B >> 20) as usize]);",
    "if A > B { C = C.wrapping_sub(#) } else { X *= Y }",
    "if X < Y { A ^= words[# + i / 2] }",
    "A = match B & 3 { 0 => C, 1 => A ^ #, _ => A / 3 };",
    "A = mix(A, B ^ #);",
    "X = blend(X, Y, #.25);",
    "A ^= look_up(words, B | #);",
    "assert!(A != B ^ #, \"step # gave {A} and {}\", { X });",
];

const HELPERS: &str = "use warplift::prelude::*;
fn mix(a: u32, b: u32) -> u32 { (a ^ (b >> 15)).wrapping_mul(0x85eb_ca6b).rotate_left(13) }
fn blend(x: f32, y: f32, t: f32) -> f32 { if x > t { x - y } else { x + (y - x) * t } }
#[inline(never)]
fn look_up(words: &[u32], key: u32) -> u32 { words[key as usize % words.len()] }
";

pub fn run() -> Result<()> {
    let tool = build("cargo-warplift", "release");
    let project = Project::new("scaling", "");
    println!("What compiling kernels costs");
    println!(
        "{:<9}{:>8}{:>12}{:>14}{:>12}",
        "profile", "kernels", "lines each", "CPU seconds", "peak MB"
    );
    for profile in PROFILES {
        for (kernels, lines) in SIZES {
            project.write("src/lib.rs", source(kernels, lines));
            let warplift = |subcommand| {
                let mut warplift = with_quick_host(&tool, &project);
                warplift.args([subcommand, "--quiet", "--profile", profile]);
                warplift
            };
            warplift("build").succeeds();
            // Once a library is built, this does little but compile its kernels.
            let ended = warplift("inspect").stdout(Stdio::null()).spawn()?.wait4()?;
            ensure!(ended.status.success(), "`inspect` failed");
            // The time includes its children's, and the memory is that of the largest of them.
            let seconds = (ended.rusage.utime + ended.rusage.stime).as_secs_f64();
            let megabytes = ended.rusage.maxrss / 1024 / 1000;
            println!("{profile:<9}{kernels:>8}{lines:>12}{seconds:>14.2}{megabytes:>12}");
        }
    }
    Ok(())
}

fn source(kernels: usize, lines: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut source = HELPERS.to_owned();
    for kernel in 0..kernels {
        source += &format!(
            "#[kernel]\npub fn k{kernel}(words: &[u32], reals: &[f32], mut out: DisjointSlice<f32>) {{
let Some((out, index)) = out.get_mut_indexed() else {{ return }};
let i = index.get();
let [mut a0, mut a1, mut a2, mut a3] = [words[i], words[0], words[1], words[2]];
let [mut x0, mut x1, mut x2, mut x3] = [reals[i], reals[0], reals[1], reals[2]];\n"
        );
        for _ in 0..lines {
            let mut line = LINES[rng.usize(..LINES.len())].to_owned();
            let first = rng.usize(..4);
            for (step, (integer, float)) in
                [('A', 'X'), ('B', 'Y'), ('C', 'Z')].into_iter().enumerate()
            {
                let at = (first + step) % 4;
                line = line.replace(integer, &format!("a{at}")).replace(float, &format!("x{at}"));
            }
            source += &(line.replace('#', &rng.u32(1..5000).to_string()) + "\n");
        }
        source += "*out = x0 + x1 + x2 + x3 + (a0 ^ a1 ^ a2 ^ a3) as f32;\n}\n";
    }
    source
}
