//! The simulator and `ptxas` agree on the oldest architecture, and version of PTX, that has an
//! instruction.

use warplift_sim::{Device, ErrorKind, Module, Properties};
use warplift_test_support::nvidia::check_quickly;

use crate::harness::{Buffer, REGISTERS, args, launch};

/// The oldest that has it, the one before that, and the instruction.
const CASES: &[(u32, u32, &str)] = &[
    (80, 75, "mbarrier.inval.b64 [d0]"),
    (80, 75, "cp.async.wait_all"),
    (80, 75, "redux.sync.or.b32 r0, r0, -1"),
    (80, 75, "fma.rn.bf16 h0, h0, h0, h0"),
    (80, 75, "max.NaN.f32 r0, r0, r0"),
    (80, 75, "min.f16 h0, h0, h0"),
    (80, 75, "cvt.rn.f16x2.f32 r0, r0, r0"),
    (80, 75, "createpolicy.fractional.L2::evict_last.b64 d0"),
    (80, 75, "applypriority.L2::evict_normal [d0], 128"),
    (80, 75, "discard.L2 [d0], 128"),
    (86, 80, "max.xorsign.abs.f32 r0, r0, r0"),
    (89, 87, "cvt.rn.satfinite.e4m3x2.f32 h0, r0, r0"),
    (90, 89, "add.bf16 h0, h0, h0"),
    (90, 89, "setp.eq.bf16 p0, h0, h0"),
    (90, 89, "atom.exch.b128 q0, [d0], q0"),
    (90, 89, "elect.sync r0|p0, -1"),
    (90, 89, "mbarrier.try_wait.b64 p0, [d0], d0"),
    (90, 89, "cp.async.bulk.commit_group"),
    (90, 89, "fence.proxy.async"),
    (90, 89, "barrier.cluster.arrive"),
    (90, 89, "mov.u32 r0, %cluster_ctarank"),
    (90, 89, "griddepcontrol.wait"),
    (90, 89, "max.relu.s32 r0, r0, r0"),
    (100, 90, "fma.rn.ftz.f32x2 d0, d0, d0, d0"),
    (90, 89, STORE),
    (90, 89, REDUCE),
];

/// The same for versions, after the architecture to try them on.
const VERSIONS: &[(u32, &str, &str, &str)] = &[
    (75, "7.4", "7.3", "ld.global.L1::evict_last.L2::128B.u32 r0, [d0]"),
    (80, "7.4", "7.3", "st.global.L2::cache_hint.u32 [d0], r0, d0"),
    (80, "7.4", "7.3", "prefetch.global.L2::evict_last [d0]"),
    (80, "7.4", "7.3", "createpolicy.cvt.L2.b64 d0, d0"),
    (80, "7.4", "7.3", "discard.L2 [d0], 128"),
    (90, "8.1", "8.0", STORE),
    (90, "8.1", "8.0", REDUCE),
    (90, "8.1", "8.0", "multimem.st.u32 [d0], r0"),
];

const STORE: &str = "st.async.mbarrier::complete_tx::bytes.u32 [d0], r0, [d0]";
const REDUCE: &str = "red.async.relaxed.cluster.mbarrier::complete_tx::bytes.or.b32 [d0], r0, [d0]";

/// Checks that both take the instruction, or that both refuse it and the simulator says what it `needs`.
fn check(version: &str, target: u32, instruction: &str, needs: Option<String>) {
    let ptx = format!(
        ".version {version}\n.target sm_{target}\n.address_size 64\n\
         .entry new() {{ {registers} {instruction}; ret; }}\n.entry old() {{ ret; }}",
        // Older versions have no such type.
        registers =
            if version < "8.3" { REGISTERS.replace("b128", "b64") } else { REGISTERS.into() }
    );
    assert_eq!(check_quickly(&ptx).is_ok(), needs.is_none(), "{ptx}");
    let module = Module::load(&Device::new(Properties::of(target).unwrap()), &ptx).unwrap();
    module.kernel("old").unwrap();
    match (module.kernel("new"), needs) {
        (Ok(kernel), None) => assert_eq!(kernel.unsupported(), [], "{instruction}"),
        (Err(error), Some(needs)) => assert!(
            error.kind() == ErrorKind::InvalidPtx && error.message().contains(&needs),
            "{instruction}: {error}"
        ),
        (outcome, _) => panic!("{ptx}\n{:?}", outcome.err()),
    }
}

#[test]
fn an_instruction_is_refused_before_its_architecture() {
    for &(least, before, instruction) in CASES {
        check("8.8", least, instruction, None);
        check("8.8", before, instruction, Some(format!("needs sm_{least}")));
    }
}

#[test]
fn an_instruction_is_refused_before_its_version() {
    for &(target, least, before, instruction) in VERSIONS {
        check(least, target, instruction, None);
        check(before, target, instruction, Some(format!("needs PTX {least}")));
    }
}

#[test]
fn pairs_of_floats_are_computed_by_halves() {
    // The table of instructions is for sm_90, which lacks these.
    let ptx = format!(
        ".version 8.6\n.target sm_100\n.address_size 64\n.entry pairs(.param .u64 at) {{ {REGISTERS}
        ld.param.u64 d0, [at]; ld.v2.b64 {{d1, d2}}, [d0];
        add.rn.f32x2 d3, d1, d2; sub.f32x2 d4, d1, d2; st.v2.b64 [d0], {{d3, d4}};
        mul.rn.ftz.f32x2 d3, d1, d2; fma.rn.f32x2 d4, d1, d2, d2; st.v2.b64 [d0+16], {{d3, d4}}; }}"
    );
    assert!(check_quickly(&ptx).is_ok());
    let device = Device::new(Properties::of(100).unwrap());
    let tiny = f32::MIN_POSITIVE / 2.0;
    let floats = Buffer::new(&device, &[1.5, tiny, -4.0, 2.0, 0.0, 0.0, 0.0, 0.0]);
    launch(&Module::load(&device, &ptx).unwrap(), "pairs", 1, 1, args![floats.address]).unwrap();
    assert_eq!(floats.read(), [-2.5, 2.0, 5.5, -2.0, -6.0, 0.0, -10.0, 2.0]);
}
