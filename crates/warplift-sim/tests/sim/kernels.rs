//! Each case of `data/kernels.ptx`: control flow, synchronisation, and every kind of fault.

use warplift_sim::{Device, Module};
use warplift_test_support::nvidia::try_ptxas;

use crate::harness::{Buffer, HEADER, REGISTERS, args, launch};

fn module_of(case: &str) -> String {
    let (declarations, body) = case.split_once("//--").unwrap_or(("", case));
    let mut statements = body.split("EXPECT");
    let mut body = statements.next().unwrap().to_owned();
    for statement in statements {
        body += &format!("setp.ne.b32 p7,{}", statement.replacen(';', "; @p7 trap;", 1));
    }
    format!(
        "{HEADER}{declarations}\n.entry k(.param .u64 data) {{ {REGISTERS}
        ld.param.u64 d7, [data]; mov.u32 r7, %tid.x; mov.u32 r6, %ctaid.x;\n{body}\nret; }}"
    )
}

/// Says what is wrong with a case, if anything.
fn run(heading: &str, case: &str) -> Result<(), String> {
    let (shape, expected) = heading.split_once(": ").unwrap().1.split_once(" -> ").unwrap();
    let (blocks, threads) = shape.split_once(" x ").unwrap();
    let (kind, text) = expected.split_once(' ').unwrap_or((expected, ""));
    let ptx = module_of(case);
    for host_threads in [1, usize::MAX] {
        let device = Device::default();
        device.set_host_threads(host_threads);
        let module = Module::load(&device, &ptx).map_err(|error| error.to_string())?;
        let data = Buffer::<u8>::zeroed(&device, 4096);
        match launch(
            &module,
            "k",
            blocks.parse().unwrap(),
            threads.parse().unwrap(),
            args![data.address],
        ) {
            Ok(()) if kind == "ok" => {}
            Err(error)
                if format!("{:?}", error.kind()) == kind && error.to_string().contains(text) => {}
            outcome => return Err(format!("{outcome:?}")),
        }
    }
    try_ptxas(&ptx, "sm_90").map(drop)
}

#[test]
fn end_as_expected() {
    let cases = include_str!("../data/kernels.ptx").split("\n//== ").skip(1);
    // A deadlock takes seconds of waiting, so the cases run at once.
    let failures: Vec<_> = std::thread::scope(|scope| {
        let start = |case: &'static str| {
            let (heading, case) = case.split_once('\n').unwrap();
            scope.spawn(move || {
                run(heading.trim(), case).err().map(|why| format!("{heading}\n  {why}"))
            })
        };
        let threads: Vec<_> = cases.map(start).collect();
        threads.into_iter().filter_map(|thread| thread.join().unwrap()).collect()
    });
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
