//! A dependent launch fails where a GPU could race with the kernel before it.

use warplift_sim::{Device, Module, Shape};

use crate::harness::{Buffer, HEADER, REGISTERS, args};

#[test]
fn only_what_the_wait_orders_may_use_a_buffer() {
    const WAIT: &str = "griddepcontrol.wait;";
    let device = Device::default();
    let buffer = Buffer::new(&device, &[0_u32]);
    for (before, wait, after, complaint) in [
        ("", WAIT, "ld.global.u32 r0, [d0]; st.u32 [d0], r0;", None),
        ("ld.global.u32 r0, [table];", WAIT, "ld.global.nc.u32 r0, [table];", None),
        ("ld.global.u32 r0, [d0];", WAIT, "", Some("may use until `griddepcontrol.wait`")),
        ("st.u32 [d0], 1;", WAIT, "", Some("may use until")),
        ("red.global.add.u32 [table], 1;", WAIT, "", Some("may use until")),
        ("", WAIT, "ld.global.nc.u32 r0, [d0];", Some("`ld.global.nc` at")),
        ("", "griddepcontrol.launch_dependents;", "", Some("ended with no")),
    ] {
        let ptx = format!(
            "{HEADER} .global .u32 table;
             .entry k(.param .u64 p) {{ {REGISTERS} ld.param.u64 d0, [p]; {before} {wait} {after} }}"
        );
        let kernel = Module::load(&device, &ptx).unwrap().kernel("k").unwrap();
        let mut shape = Shape::new([2, 1, 1], [64, 1, 1], 0);
        kernel.launch_as(&shape, args![buffer.address]).unwrap();
        shape.dependent = true;
        match (kernel.launch_as(&shape, args![buffer.address]), complaint) {
            (Ok(()), None) => {}
            (Err(error), Some(words)) if error.to_string().contains(words) => {}
            (outcome, _) => panic!("{before} {wait} {after}: {outcome:?}"),
        }
    }
}
