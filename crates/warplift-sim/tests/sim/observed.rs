//! Asynchronous stores between a cluster's blocks, and `discard`: their values, and what the
//! sanitizer and the profiler make of them.

use std::fs;
use std::path::Path;

use warplift_sim::{Device, ErrorKind, Module, Properties, Tool};
use warplift_test_support::nvidia::check_quickly;

use crate::harness::{Buffer, HEADER, REGISTERS, args, launch};

const SANITIZE: Tool = Tool::Sanitize { races: true, seed: 0 };
const SIGNALS: &str = "mbarrier::complete_tx::bytes";
const WAIT: &str = "spin: mbarrier.try_wait.parity.acquire.cluster.shared.b64 p0, [barrier], 0;
    @!p0 bra spin;";
const SYNC: &str = "barrier.cluster.arrive; barrier.cluster.wait;";

/// Two blocks of one warp each run `code`, and then write out their `cells`, which start at 100.
/// There r7 is the thread and r6 the block; r5 and r4 are the other block's `cells` and `barrier`,
/// which expects 128 bytes; and d7 is the thread's output.
fn kernel(code: &str) -> String {
    format!(
        "{HEADER}.entry k(.param .u64 out) .reqnctapercluster 2 {{ {REGISTERS}
        .shared .align 16 .b32 cells[32]; .shared .align 16 .b32 spare[32]; .shared .b64 barrier;
        .reg .b32 own; mov.u32 r7, %tid.x; mov.u32 r6, %cluster_ctarank;
        ld.param.u64 d7, [out]; mad.lo.u32 r0, r6, 32, r7; mad.wide.u32 d7, r0, 4, d7;
        mov.u32 r5, cells; mad.lo.u32 own, r7, 4, r5; st.shared.u32 [own], 100; mov.u32 r4, barrier;
        xor.b32 r0, r6, 1; mapa.shared::cluster.u32 r5, r5, r0; mapa.shared::cluster.u32 r4, r4, r0;
        setp.eq.u32 p7, r7, 0; @p7 mbarrier.init.shared.b64 [barrier], 1;
        @p7 mbarrier.arrive.expect_tx.shared.b64 _, [barrier], 128; {SYNC}
        {code}
        ld.shared.u32 r0, [own]; st.global.u32 [d7], r0; {SYNC} }}"
    )
}

/// Each thread sends its number to the cell of the other block that mirrors its own.
fn store() -> String {
    format!(
        "mad.lo.u32 r0, r7, -4, r5; mad.lo.u32 r1, r6, 32, r7;
        st.async.weak.shared::cluster.{SIGNALS}.u32 [r0+124], r1, [r4];"
    )
}

/// Each thread adds its number to the other block's first cell.
fn reduce() -> String {
    format!("red.async.relaxed.cluster.shared::cluster.{SIGNALS}.add.u32 [r5], r7, [r4];")
}

/// Each block takes the lesser of each of the other's cells and that thread's number.
fn reduce_in_bulk() -> String {
    format!(
        "mov.u32 r0, spare; mad.lo.u32 r0, r7, 4, r0; mul.lo.u32 r1, r7, 10; st.shared.u32 [r0], r1;
        fence.proxy.async; bar.sync 0;
        @p7 cp.reduce.async.bulk.shared::cluster.shared::cta.{SIGNALS}.min.u32 [r5], [spare], 128, [r4];"
    )
}

fn run(device: &Device, code: &str) -> Result<Vec<u32>, warplift_sim::Error> {
    let (out, module) = (Buffer::<u32>::zeroed(device, 64), Module::load(device, &kernel(code))?);
    launch(&module, "k", 2, 32, args![out.address]).map(|()| out.read())
}

/// What `tool` writes of a launch, by way of a folder called `name`.
fn observe(name: &str, tool: Tool, code: &str) -> String {
    let folder =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}-{}", std::process::id()));
    fs::create_dir_all(&folder).unwrap();
    run(&Device::observed(Properties::default(), tool, &folder).unwrap(), code).unwrap();
    let mut paths = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let journal = paths.find(|path| path.extension().is_some_and(|end| end == "jsonl")).unwrap();
    let record = fs::read_to_string(journal).unwrap();
    fs::remove_dir_all(folder).unwrap();
    record
}

#[test]
fn stores_and_reductions_land_at_the_wait() {
    let pairs = format!(
        "setp.lt.u32 p0, r7, 8; mad.lo.u32 r0, r7, 16, r5; cvt.u64.u32 d0, r0; cvt.u64.u32 d1, r4;
        cvta.shared::cluster.u64 d0, d0; cvta.shared::cluster.u64 d1, d1; mov.b64 d2, {{r7, r6}};
        @p0 st.async.{SIGNALS}.v2.b64 [d0], {{d2, 0x700000006}}, [d1];"
    );
    let junk = 0xdbdb_dbdb;
    let device = Device::default();
    for (code, unfinished, expected) in [
        (store(), junk, (|thread| 63 - thread) as fn(u32) -> u32),
        (pairs, junk, |thread| [thread % 32 / 4, 1 - thread / 32, 6, 7][thread as usize % 4]),
        (reduce(), 100, |thread| if thread % 32 == 0 { 100 + 496 } else { 100 }),
        (reduce_in_bulk(), 100, |thread| (thread % 32 * 10).min(100)),
    ] {
        let waited = code.clone() + WAIT;
        check_quickly(&kernel(&waited)).unwrap();
        assert_eq!(run(&device, &waited).unwrap(), Vec::from_iter((0..64).map(expected)), "{code}");
        assert_eq!(run(&device, &(code.clone() + SYNC)).unwrap(), [unfinished; 64], "{code}");
    }
}

#[test]
fn a_bad_store_is_an_error() {
    for (operands, kind, words) in [
        ("[r5+2], r7, [r4]", ErrorKind::MisalignedAddress, "write of 4 bytes"),
        ("[r5+4096], r7, [r4]", ErrorKind::IllegalAddress, "offset 4096"),
        ("[own], r7, [r4]", ErrorKind::BarrierMisuse, "not in the block"),
        ("[r5], r7, [r5+8]", ErrorKind::BarrierMisuse, "not initialised"),
    ] {
        let code = format!("st.async.shared::cluster.{SIGNALS}.u32 {operands};");
        let error = run(&Device::default(), &code).unwrap_err();
        assert!(error.kind() == kind && error.message().contains(words), "{operands}: {error:?}");
    }
}

#[test]
fn the_sanitizer_wants_the_wait() {
    for code in [store(), reduce(), reduce_in_bulk()] {
        let waited = observe("waits", SANITIZE, &(code.clone() + WAIT));
        assert!(waited.contains("\"findings\":[]"), "{code}: {waited}");
        let only_synchronised = observe("waits", SANITIZE, &(code.clone() + SYNC));
        assert!(only_synchronised.contains("\"race\""), "{code}: {only_synchronised}");
    }
    let to_one_cell = format!("st.async.shared::cluster.{SIGNALS}.u32 [r5], r7, [r4]; {WAIT}");
    assert!(observe("waits", SANITIZE, &to_one_cell).contains("\"race\""));
}

#[test]
fn a_discarded_line_is_uninitialised() {
    let discard = "@p7 discard.global.L2 [d7], 128; bar.sync 0;";
    let copy = "ld.global.u32 r0, [d7]; st.shared.u32 [own], r0;";
    let read = format!("{discard} {copy}");
    assert_eq!(run(&Device::default(), &read).unwrap(), [0xdbdb_dbdb; 64]);
    assert!(observe("discards", SANITIZE, &read).contains("\"uninitialised\""));
    assert!(observe("discards", SANITIZE, discard).contains("\"findings\":[]"));
    assert!(
        observe("discards", SANITIZE, &discard.replace("bar.sync 0;", "")).contains("\"race\"")
    );
}

#[test]
fn the_profiler_counts_them() {
    // Instructions and lanes; no sectors; accesses to shared memory and conflicts; atomics.
    for (instruction, counts) in [
        (reduce(), "[2,64,0,0,2,0,0,64,0,0]"),
        (
            format!("st.async.shared::cluster.{SIGNALS}.u32 [r0], r7, [r4];"),
            "[2,64,0,0,2,0,0,0,0,0]",
        ),
        ("griddepcontrol.wait;".into(), "[2,64,0,0,0,0,0,0,0,0]"),
        ("createpolicy.fractional.L2::evict_last.b64 d0;".into(), "[2,64,0,0,0,0,0,0,0,0]"),
    ] {
        let code = format!("mad.lo.u32 r0, r7, 4, r5;\n{instruction}\n");
        let line = kernel(&code).lines().position(|line| line == instruction).unwrap() + 1;
        let record = observe("counts", Tool::Profile { sample: None }, &code);
        assert!(record.contains(&format!("[{line},{counts}]")), "{instruction}: {record}");
    }
}

#[test]
fn the_profiler_counts_dense_tensor_work_by_its_inputs() {
    let (two, four) = ("{r0, r0}", "{r0, r0, r0, r0}");
    for (opcode, rest, input, k) in [
        ("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", format!("{two}, {four}"), "f16", 16),
        ("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32", format!("{two}, {four}"), "tf32", 8),
        ("mma.sync.aligned.m16n8k32.row.col.s32.s8.u8.s32", format!("{two}, {four}"), "i8", 32),
        (
            "mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e5m2.f32",
            format!("{two}, {four}"),
            "fp8",
            32,
        ),
        (
            "mma.sp.sync.aligned.m16n8k32.row.col.f32.bf16.bf16.f32",
            format!("{four}, {four}, r6, 0"),
            "bf16",
            16,
        ),
    ] {
        let code = format!(
            "mov.b32 r0, 0; mov.b32 r6, 0x44444444; {opcode} {{r0, r1, r2, r3}}, {four}, {rest};"
        );
        let record = observe("tensor", Tool::Profile { sample: None }, &code);
        // There are two warps.
        let counted = format!("\"tensor\":[[\"{input}\",{}]]", 2 * (2 * 16 * 8 * k));
        assert!(record.contains(&counted), "{opcode}: {record}");
    }
}
