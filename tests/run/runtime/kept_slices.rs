//! A graph holds its buffers past its borrows, and must not change a slice that a kernel has kept.

#![forbid(unsafe_code)]

use std::sync::OnceLock;

use warplift::prelude::*;

use crate::harness::Outcome;

type Forever = &'static [u32];
type Borrowed<'a> = &'a [u32];

const ONE: LaunchConfig = LaunchConfig::for_num_elems(1);
static KEPT: OnceLock<&[u32]> = OnceLock::new();

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn keep(table: &'static [u32]) {
        KEPT.get_or_init(|| table);
    }

    #[kernel]
    pub fn keep_by_alias(_: Forever) {}

    #[kernel]
    pub fn keep_by_bound<'a: 'static>(_: &'a [u32]) {}

    #[kernel]
    pub fn keep_output(_: DisjointSlice<'static, u32>) {}

    #[kernel]
    pub fn borrow<'a>(_: &'a [u32], _: Borrowed<'a>, _: Borrowed) {}

    #[kernel]
    pub fn read_kept(mut out: DisjointSlice<u32>) {
        if let Some((element, _)) = out.get_mut_indexed() {
            *element = KEPT.get().unwrap()[0];
        }
    }
}

#[test]
fn an_earlier_graph_may_read_a_kept_slice_but_not_write_it() -> Outcome {
    let ctx = CudaContext::new(0)?;
    let stream = ctx.default_stream();
    let module = kernels::load(&ctx)?;
    let mut out = DeviceBuffer::zeroed(&stream, 1)?;
    let keepers: [&dyn Fn(&'static DeviceRange<u32>) -> Outcome; 4] = [
        &|table| Ok(module.keep_checked(&stream, ONE, table)?),
        &|table| Ok(module.keep_by_alias_checked(&stream, ONE, table)?),
        &|table| Ok(module.keep_by_bound_checked(&stream, ONE, table)?),
        &|table| Ok(module.keep_async_checked(ONE, table).map(drop)?),
    ];
    for keep in keepers {
        let table = Box::leak(Box::new(DeviceBuffer::from_host(&stream, &[7])?));
        let clear = ctx.capture(|stream| table.zero_async(stream))?;
        let read = ctx.capture(|stream| out.copy_from_device_async(table, stream))?;
        keep(table)?;
        assert!(clear.launch(&stream).unwrap_err().to_string().contains("'static"));
        read.launch(&stream)?;
    }
    out.zero_async(&stream)?;
    module.read_kept_checked(&stream, ONE, &mut out)?;
    assert_eq!(out.to_host_vec(&stream)?, [7]);
    Ok(())
}

#[test]
fn no_graph_may_use_a_kept_output() -> Outcome {
    let ctx = CudaContext::new(0)?;
    let module = kernels::load(&ctx)?;
    let out = Box::leak(Box::new(DeviceBuffer::zeroed(&ctx.default_stream(), 1)?));
    let graph = ctx.capture(move |stream| module.keep_output_checked(stream, ONE, out))?;
    assert!(graph.launch(&ctx.default_stream()).unwrap_err().to_string().contains("'static"));
    Ok(())
}

#[test]
fn a_borrow_that_ends_leaves_graphs_alone() -> Outcome {
    let ctx = CudaContext::new(0)?;
    let stream = ctx.default_stream();
    let mut table = DeviceBuffer::from_host(&stream, &[7])?;
    let clear = ctx.capture(|stream| table.zero_async(stream))?;
    kernels::load(&ctx)?.borrow_checked(&stream, ONE, &table, &table, &table)?;
    clear.launch(&stream)?;
    assert_eq!(table.to_host_vec(&stream)?, [0]);
    Ok(())
}
