//! Autotuning does its work once, finds the fastest candidate, and keeps that across runs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use warplift_abi::image::{self, Module, Param, Usage};
use warplift_runtime::__private::{self, Arg};
use warplift_runtime::*;
use warplift_test_support::Run;

use crate::fixture::{Gpu, kernel};
use crate::{Backends, assert_says, child, is_child};

/// The iterations of `spin`, and its block, of which the device refuses one.
type Candidate = (u32, u32);
const REFUSED: Candidate = (0, 64);
const SLOW: Candidate = (100_000, 1);
const FAST: Candidate = (1, 1);

/// Adds `spin`, which takes its time and then adds 1 to a word.
fn add_spin(module: &mut Module) {
    let code = ".visible .entry spin(.param .u64 out, .param .u64 len, .param .u32 count) .maxntid 32, 1, 1 {
        .reg .b64 %to; .reg .b32 %left; .reg .pred %p;
        ld.param.u64 %to, [out]; ld.param.u32 %left, [count];
        again: sub.s32 %left, %left, 1; setp.gt.s32 %p, %left, 0; @%p bra again;
        red.add.u32 [%to], 1; ret; }\n";
    module.code.extend(code.bytes());
    module.code.extend(std::env::var("EDIT").unwrap_or_default().bytes());
    let param = |size| Param { name: "any".into(), size, align: size, usage: Usage::Plain };
    module.kernels.push(image::Kernel {
        key: kernel("spin").key,
        entry: "spin".into(),
        params: [8, 8, 4].map(param).into(),
        ..module.kernels[0].clone()
    });
}

/// In a module that is not cut into parts, any kernel may use any static.
fn gpu() -> Gpu {
    Gpu::listed_as(|module| {
        add_spin(module);
        module.statics.retain(|listed| listed.key.is_some());
    })
}

fn spin(gpu: &Gpu, to: &CudaStream, out: &mut DeviceRange<u32>, candidate: Candidate) -> Result {
    let (config, args) =
        (LaunchConfig1D::new(1, candidate.1, 0), [Arg::exclusive(out), Arg::value(&candidate.0)]);
    // SAFETY: the arguments have the kernel's types, and the output is not empty.
    Ok(unsafe { __private::launch_checked(&gpu.module, kernel("spin"), to, config, args) }?)
}

/// The test driver keeps the simulation's time. With little memory, it has a small cache to flush.
fn tuned_in(folder: &Path) -> Command {
    let mut command = child();
    command.emulating("small").env("WARPLIFT_AUTOTUNE", "on").env("WARPLIFT_AUTOTUNE_DIR", folder);
    command
}

fn files(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

/// Tunes a sum twice, and prints the winner.
fn print_winner() {
    let gpu = gpu();
    let mut sums = gpu.upload(&[10, 20, 30]);
    let (mut winners, mut calls) = (Vec::new(), 0);
    for _ in 0..2 {
        calls = 0;
        let launch = |to: &CudaStream, candidate| {
            calls += 1;
            // A candidate that is refused half way must leave nothing behind either.
            spin(&gpu, to, &mut sums.slice_mut(0..1).unwrap(), FAST)?;
            spin(&gpu, to, &mut sums.slice_mut(2..3).unwrap(), candidate)
        };
        winners.push(gpu.stream.autotune("class", &[REFUSED, SLOW, FAST], launch).unwrap());
    }
    assert_eq!((gpu.download(&sums), calls, winners[0]), (vec![12, 20, 32], 1, winners[1]));
    println!("chose {:?}.", winners[0]);
}

#[track_caller]
fn chooses(command: &mut Command, winner: Candidate) -> String {
    let ran = command.succeeds();
    assert!(ran.stdout.contains(&format!("chose {winner:?}.")), "{}", ran.stdout);
    ran.stderr
}

#[test]
fn the_winner_is_kept_for_its_card_driver_and_code() {
    if is_child() {
        return print_winner();
    }
    let scratch = tempfile::tempdir().unwrap();
    let folder = &scratch.path().join("né cache");
    let run = || tuned_in(folder);
    for (mode, winner) in [("off", SLOW), ("cached", SLOW), ("pick:5", FAST), ("pick:3", SLOW)] {
        chooses(run().env("WARPLIFT_AUTOTUNE", mode), winner);
    }
    chooses(run().sim(), SLOW);
    assert_eq!(files(folder).len(), 0);
    assert!(run().env("WARPLIFT_AUTOTUNE", "1").fails().stderr.contains("must be `on`, `cached`"));

    std::thread::scope(|scope| {
        for mut command in [run(), run()] {
            scope.spawn(move || chooses(&mut command, FAST));
        }
    });
    let [file] = &files(folder)[..] else { panic!("{:?}", files(folder)) };
    let saved = fs::read_to_string(file).unwrap();
    chooses(run().env("WARPLIFT_AUTOTUNE", "cached"), FAST);
    chooses(run().env("WARPLIFT_AUTOTUNE", "off"), SLOW);
    for (name, value) in
        [("EDIT", "// edited"), ("WARPLIFT_TEST_DRIVER", "new"), ("WARPLIFT_TEST_DRIVER", "sm_80")]
    {
        chooses(run().env("WARPLIFT_AUTOTUNE", "cached").env(name, value), SLOW);
    }

    let naming = |winner| saved.replace("winner: (1, 1)", &format!("winner: {winner:?}"));
    fs::write(file, format!("\u{feff}{}", naming(SLOW).replace('\n', "\r\n"))).unwrap();
    chooses(&mut run(), SLOW);
    for damaged in
        [naming(REFUSED).as_bytes(), naming(SLOW).replace("sm_90", "sm_80").as_bytes(), b"\xff"]
    {
        fs::write(file, damaged).unwrap();
        chooses(&mut run(), FAST);
        assert_eq!(fs::read_to_string(file).unwrap(), saved);
    }
    assert!(chooses(&mut tuned_in(&file.join("below")), FAST).contains("could not write"));
}

/// Runs the present test's body in a child that tunes, and gives what that says on stderr.
fn while_tuning(body: impl FnOnce()) -> Option<String> {
    if is_child() {
        body();
        return None;
    }
    Some(crate::passes(&mut tuned_in(tempfile::tempdir().unwrap().path())))
}

#[test]
fn a_capture_takes_the_first_until_the_winner_is_known() {
    while_tuning(|| {
        let gpu = gpu();
        let mut sum = gpu.upload(&[0]);
        let mut winners = Vec::new();
        let mut step = |to: &CudaStream| -> Result {
            let launch = |to: &CudaStream, candidate| spin(&gpu, to, &mut sum, candidate);
            winners.push(to.autotune((), &[REFUSED, SLOW, FAST], launch)?);
            Ok(())
        };
        gpu.context.capture(&mut step).unwrap().launch(&gpu.stream).unwrap();
        step(&gpu.stream).unwrap();
        gpu.context.capture(&mut step).unwrap().launch(&gpu.stream).unwrap();
        assert_eq!((winners, gpu.download(&sum)), (vec![SLOW, FAST, FAST], vec![3]));
    });
}

#[test]
fn a_refusal_is_an_error_only_if_no_candidate_is_left() {
    while_tuning(|| {
        let gpu = gpu();
        let mut sum = gpu.upload(&[0]);
        let mut tune = |candidates: &[Candidate], unsuited: &[Candidate]| {
            gpu.stream.autotune((), candidates, |to, candidate| {
                spin(
                    &gpu,
                    to,
                    &mut sum,
                    if unsuited.contains(&candidate) { REFUSED } else { candidate },
                )
            })
        };
        assert_says(tune(&[], &[]), &["at least one candidate"]);
        assert_says(tune(&[SLOW, FAST], &[SLOW, FAST]), &["can't launch `spin`", "64 threads"]);
        for (unsuited, winner) in [(&[][..], FAST), (&[FAST], SLOW), (&[], FAST)] {
            assert_eq!(tune(&[SLOW, FAST], unsuited).unwrap(), winner);
        }
        assert_eq!(gpu.download(&sum), [3]);
    });
}

#[test]
fn work_that_can_not_be_undone_is_not_timed() {
    let stderr = while_tuning(|| {
        let (gpu, with_statics) = (gpu(), Gpu::listed_as(add_spin));
        let mut sum = gpu.upload(&[0]);
        let mut large = DeviceBuffer::zeroed(&gpu.stream, 10 << 20).unwrap();
        for case in 0..4 {
            let winner = gpu.stream.autotune(case, &[SLOW, FAST], |to, candidate| match case {
                0 => spin(&gpu, &gpu.stream, &mut sum, candidate),
                1 => spin(&gpu, to, &mut sum, candidate).and_then(|()| Ok(to.synchronize()?)),
                2 => spin(&with_statics, to, &mut sum, candidate),
                _ => spin(&gpu, to, &mut large, candidate),
            });
            assert_eq!(winner.unwrap(), SLOW);
        }
        assert_eq!((gpu.download(&sum)[0], gpu.download(&large)[0]), (3, 1));
    });
    let Some(stderr) = stderr else { return };
    for why in ["the stream that it is given", "a wait", "static `app::a::COUNTER`", "no room"] {
        assert!(stderr.contains(why), "{why}: {stderr}");
    }
}
