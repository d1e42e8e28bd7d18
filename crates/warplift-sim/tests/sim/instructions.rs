//! Each line of `data/instructions.txt`, in a whole warp and in a divergent one.

use std::fmt::Write;

use warplift_sim::{Device, Module};
use warplift_test_support::nvidia::ptxas;

use crate::harness::{Buffer, HEADER, REGISTERS, args, launch};

/// Bytes for each thread: 32 for the case to use, and then its results.
const ROOM: usize = 128;

fn bits_of(register: &str) -> u32 {
    [("p", 1), ("h", 16), ("r", 32), ("d", 64)]
        .iter()
        .find(|(c, _)| register.starts_with(c))
        .unwrap()
        .1
}

/// Reads `r0=-1 d1=0x10 r2=1.5`.
fn values(text: &str) -> Vec<(&str, u64)> {
    let pairs = text.split_whitespace().map(|pair| pair.split_once('=').unwrap());
    let value = |bits: u32, text: &str| match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).unwrap(),
        None if text.contains('.') && bits == 32 => text.parse::<f32>().unwrap().to_bits().into(),
        None if text.contains('.') => text.parse::<f64>().unwrap().to_bits(),
        None => text.parse::<i64>().unwrap() as u64 & u64::MAX >> (64 - bits),
    };
    pairs.map(|(register, text)| (register, value(bits_of(register), text))).collect()
}

/// A kernel in which the lanes of the mask in its second parameter run the case.
fn kernel(name: &str, [inputs, code, outputs]: [&str; 3]) -> String {
    let mut text = format!(
        ".entry {name}(.param .u64 out, .param .u32 lanes) {{ {REGISTERS}
        .local .align 16 .b8 own[32]; .shared .align 16 .b8 common[1024]; .reg .b32 t; .reg .b64 w;
        ld.param.u64 d7, [out]; mov.u32 t, %tid.x; mad.wide.u32 d7, t, {ROOM}, d7;
        mov.u32 r7, common; mad.lo.u32 r7, t, 32, r7;
        ld.param.u32 r0, [lanes]; bfe.u32 r0, r0, t, 1; setp.eq.u32 p0, r0, 0; @p0 bra done;\n"
    );
    for (register, value) in values(inputs) {
        match bits_of(register) {
            1 => writeln!(text, "mov.pred {register}, {value};"),
            bits => writeln!(text, "mov.b{bits} {register}, {value:#x};"),
        }
        .unwrap();
    }
    writeln!(text, "{code};").unwrap();
    for (index, (register, _)) in values(outputs).into_iter().enumerate() {
        match bits_of(register) {
            1 => write!(text, "selp.u64 w, 1, 0, {register};"),
            bits => write!(text, "cvt.u64.u{bits} w, {register};"),
        }
        .unwrap();
        writeln!(text, "st.u64 [d7+{}], w;", 32 + 8 * index).unwrap();
    }
    text + "done: ret; }\n"
}

#[test]
fn give_known_values() {
    let lines = include_str!("../data/instructions.txt").lines();
    let lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    let cases: Vec<[&str; 3]> =
        lines.map(|l| l.split("||").collect::<Vec<_>>().try_into().unwrap()).collect();
    let kernels =
        cases.iter().enumerate().map(|(index, &case)| kernel(&format!("case{index}"), case));
    let ptx = HEADER.to_owned() + &kernels.collect::<String>();
    let device = Device::default();
    let module = Module::load(&device, &ptx).unwrap();

    let mut failures = Vec::new();
    for (index, [_, code, outputs]) in cases.iter().enumerate() {
        for lanes in [u32::MAX, 0x8421_0ff6] {
            let out = Buffer::<u64>::zeroed(&device, 32 * ROOM / 8);
            device.fill(out.address, 0xdb, 32 * ROOM as u64).unwrap();
            if let Err(error) =
                launch(&module, &format!("case{index}"), 1, 32, args![out.address, lanes])
            {
                failures.push(format!("{code}: {error}"));
                continue;
            }
            for (lane, results) in out.read().chunks(ROOM / 8).enumerate() {
                for ((register, expected), &found) in values(outputs).into_iter().zip(&results[4..])
                {
                    if found
                        != if lanes >> lane & 1 == 1 { expected } else { 0xdbdb_dbdb_dbdb_dbdb }
                    {
                        failures
                            .push(format!("{code}: {register} is {found:#x}, not {expected:#x}"));
                    }
                }
            }
        }
    }
    failures.sort();
    failures.dedup();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    ptxas(&ptx, "sm_90");
}
