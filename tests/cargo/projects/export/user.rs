//! Depends on the crate that ships its kernels, and launches an instance that it did not export.

use warplift::prelude::*;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("{}", lines::demonstrate()?);
    let ctx = CudaContext::new(0)?;
    let (stream, config) = (ctx.default_stream(), LaunchConfig::for_num_elems(1));
    let mut out = DeviceBuffer::zeroed(&stream, 1)?;
    match lines::load(&ctx)?.fill_checked(&stream, config, -3i32, &mut out) {
        Ok(()) => println!("{:?}", out.to_host_vec(&stream)?),
        Err(error) => println!("{error}"),
    }
    Ok(())
}
