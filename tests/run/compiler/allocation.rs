//! An allocation that does not escape is removed.

use warplift::*;

use crate::harness::{line, stream};

#[cuda_module]
mod kernels {
    use super::*;

    // ptx heap_unneeded: no malloc|call
    #[kernel]
    pub fn heap_unneeded(mut out: DisjointSlice<u32>) {
        let Some((element, _)) = out.get_mut_indexed() else { return };
        let pair = Box::new([*element, 5]);
        *element = pair[0].wrapping_add(pair[1]);
    }
}

#[test]
fn a_block_that_does_not_escape_still_holds_its_value() {
    let stream = stream();
    let mut out = DeviceBuffer::from_host(&stream, &[1, 2]).unwrap();
    let module = kernels::load(stream.context()).unwrap();
    module.heap_unneeded_checked(&stream, line(1, 2, 0), &mut out).unwrap();
    assert_eq!(out.to_host_vec(&stream).unwrap(), [6, 7]);
}
