//! Finds the edges in an image with a Sobel filter, on a two-dimensional grid.

#![forbid(unsafe_code)]

use warplift::prelude::*;

const WIDTH: usize = 96;
const HEIGHT: usize = 64;

/// The strength of the edge at one pixel. The border repeats outwards.
fn sobel(image: &[u8], row: usize, col: usize) -> u8 {
    let at = |down: isize, right: isize| {
        let row = row.saturating_add_signed(down).min(HEIGHT - 1);
        let col = col.saturating_add_signed(right).min(WIDTH - 1);
        i32::from(image[row * WIDTH + col])
    };
    let (mut across, mut down) = (0, 0);
    for (k, weight) in [(-1, 1), (0, 2), (1, 1)] {
        across += weight * (at(k, 1) - at(k, -1));
        down += weight * (at(1, k) - at(-1, k));
    }
    ((across * across + down * down) as f32).sqrt() as u8
}

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn edges(image: &[u8], mut out: DisjointSlice<u8, Index2D<WIDTH>>) {
        if let Some((pixel, _)) = out.get_mut_indexed() {
            *pixel = sobel(image, thread::index_2d_row(), thread::index_2d_col());
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let pixels = || (0..HEIGHT).flat_map(|row| (0..WIDTH).map(move |col| (row, col)));
    let ring =
        |(row, col): (usize, usize)| (row as f32 - 32.0).hypot(col as f32 - 48.0) as u32 / 14;
    let image: Vec<u8> =
        pixels().map(|pixel| [200, 120, 40][ring(pixel).min(2) as usize]).collect();

    let ctx = CudaContext::new(0)?;
    let (stream, kernels) = (ctx.default_stream(), kernels::LoadedModule::new(&ctx)?);
    let input = DeviceBuffer::from_host(&stream, &image)?;
    let mut output = DeviceBuffer::zeroed(&stream, image.len())?;
    let grid_dim = (WIDTH.div_ceil(32) as u32, HEIGHT.div_ceil(8) as u32, 1);
    let config = LaunchConfig { grid_dim, block_dim: (32, 8, 1), shared_mem_bytes: 0 };
    kernels.edges_checked(&stream, config, &input, &mut output)?;
    let edges = output.to_host_vec(&stream)?;

    assert_eq!(edges, pixels().map(|(row, col)| sobel(&image, row, col)).collect::<Vec<_>>());
    for row in edges.chunks(WIDTH).step_by(2) {
        let line: String = row.iter().map(|&x| [' ', '.', '+', '#'][usize::from(x / 64)]).collect();
        println!("{}", line.trim_end());
    }
    Ok(())
}
