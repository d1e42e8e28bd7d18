//! The program's own PTX can be loaded as text and launched safely. Edited PTX can't.

use std::error::Error;

use warplift::LaunchContractError;
use warplift::prelude::*;
use warplift_abi::image::Image;

const ONE: LaunchConfig = LaunchConfig::for_num_elems(1);

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn look_up<T: Copy + Send + Sync>(table: &[T], at: usize, mut out: DisjointSlice<T>) {
        if let Some(out) = out.get_mut(thread::index_1d()) {
            *out = table[at];
        }
    }
}

unsafe extern "C" {
    static __start_warplift_image: u8;
    static __stop_warplift_image: u8;
}

/// The PTX for the oldest architecture, which every device runs.
fn own_ptx() -> String {
    let (start, stop) = (&raw const __start_warplift_image, &raw const __stop_warplift_image);
    // SAFETY: the linker puts the two symbols around the image.
    let section = unsafe { std::slice::from_raw_parts(start, stop.addr() - start.addr()) };
    String::from_utf8(Image::decode(section).unwrap().modules.remove(0).code).unwrap()
}

#[test]
fn its_own_text_launches_safely_and_reports_panics() -> Result<(), Box<dyn Error>> {
    let ctx = CudaContext::new(0)?;
    let stream = ctx.default_stream();
    let saved_on_windows = format!("\u{feff}{}", own_ptx().replace('\n', "\r\n"));
    let module = kernels::from_module(ctx.load_module_from_ptx_src(&saved_on_windows)?)?;
    let table = DeviceBuffer::from_host(&stream, &[4_u16, 5])?;
    let mut out = DeviceBuffer::zeroed(&stream, 1)?;
    module.look_up_checked(&stream, ONE, &table, 1, &mut out)?;
    assert_eq!(out.to_host_vec(&stream)?, [5]);

    module.look_up_checked(&stream, ONE, &table, 2, &mut out)?;
    let report = stream.synchronize().unwrap_err().to_string();
    for part in ["look_up", "loading.rs:18:", "the len is 2 but the index is 2"] {
        assert!(report.contains(part), "{report}");
    }
    Ok(())
}

#[test]
fn edited_text_launches_only_raw() -> Result<(), Box<dyn Error>> {
    let ctx = CudaContext::new(0)?;
    let stream = ctx.default_stream();
    let module = kernels::from_module(ctx.load_module_from_ptx_src(&(own_ptx() + "// edited\n"))?)?;
    let table = DeviceBuffer::from_host(&stream, &[4_u16, 5])?;
    let mut out = DeviceBuffer::zeroed(&stream, 1)?;
    let refused = module.look_up_checked(&stream, ONE, &table, 1, &mut out);
    assert!(matches!(refused, Err(LaunchContractError::ForeignModule { .. })));
    // SAFETY: only a comment differs.
    unsafe { module.look_up(&stream, ONE, &table, 1, &mut out) }?;
    assert_eq!(out.to_host_vec(&stream)?, [5]);
    Ok(())
}
