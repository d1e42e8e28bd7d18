//! The simulator and `ptxas` agree on the oldest architecture that has an instruction.

use warplift_sim::{Device, ErrorKind, Module, Properties};
use warplift_test_support::nvidia::check_quickly;

use crate::harness::REGISTERS;

/// The oldest that has it, the one before that, and the instruction.
const CASES: &[(u32, u32, &str)] = &[
    (80, 75, "mbarrier.inval.b64 [d0]"),
    (80, 75, "cp.async.wait_all"),
    (80, 75, "redux.sync.or.b32 r0, r0, -1"),
    (80, 75, "fma.rn.bf16 h0, h0, h0, h0"),
    (80, 75, "max.NaN.f32 r0, r0, r0"),
    (80, 75, "min.f16 h0, h0, h0"),
    (80, 75, "cvt.rn.f16x2.f32 r0, r0, r0"),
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
];

#[test]
fn an_instruction_is_refused_before_its_architecture() {
    for &(least, before, instruction) in CASES {
        for target in [least, before] {
            let ptx = format!(
                ".version 8.8\n.target sm_{target}\n.address_size 64\n\
                 .entry new() {{ {REGISTERS} {instruction}; ret; }}\n.entry old() {{ ret; }}"
            );
            assert_eq!(check_quickly(&ptx).is_ok(), target == least, "{ptx}");
            let module = Module::load(&Device::new(Properties::of(target).unwrap()), &ptx).unwrap();
            module.kernel("old").unwrap();
            match module.kernel("new") {
                Ok(_) => assert_eq!(target, least, "{instruction}"),
                Err(error) => assert!(
                    (target, error.kind()) == (before, ErrorKind::InvalidPtx)
                        && error.message().contains(&format!("needs sm_{least}")),
                    "{instruction}: {error}"
                ),
            }
        }
    }
}
