//! Outputs with no shape: ragged chunks, and the flat spaces through the common accessor.

#![forbid(unsafe_code)]

use warplift::*;

use crate::harness::{Outcome, line, stream};
use crate::shapes::{config, label, labels};

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn chunks_of_threads(mut out: DisjointSlice<u32, Chunks>) {
        if let Some(((chunk, range), elements)) = out.mine() {
            range.zip(elements).for_each(|(index, element)| *element += label([chunk, index]));
        }
    }

    #[kernel]
    pub fn chunks_of_blocks(mut out: DisjointSlice<u32, Chunks<PerBlock>>) {
        if let Some(((chunk, _), elements)) = out.mine() {
            elements.into_iter().for_each(|([index], element)| *element += label([chunk, index]));
        }
    }

    #[kernel]
    pub fn flat_parts(
        mut runs: DisjointSlice<u32, LinearTiles<3>>,
        mut rows: DisjointSlice<u32, BlockRows>,
    ) {
        if let Some((first, run)) = runs.mine() {
            (first..).zip(run).for_each(|(index, element)| *element = label([index]));
        }
        if let Some((row, elements)) = rows.mine() {
            elements.for_each(|(column, element)| *element = label([row, column]));
        }
    }

    #[kernel]
    pub fn flat_planes(
        mut fixed: DisjointSlice<u32, Index2D<6>>,
        mut chosen: DisjointSlice<u32, Runtime2DIndex>,
        mut tiles: DisjointSlice<u32, RuntimeRowMajorTiles<2, 3>>,
    ) {
        fixed.mine().into_iter().for_each(|(index, element)| *element = label(index));
        chosen.mine().into_iter().for_each(|(index, element)| *element = label(index));
        if let Some((_, tile)) = tiles.mine() {
            tile.into_iter().for_each(|(index, element)| *element = label(index));
        }
    }
}

#[test]
fn chunks_are_ragged() -> Outcome {
    let stream = stream();
    let module = kernels::LoadedModule::new(stream.context())?;
    let starts = [2_u32, 5, 5, 6, 80];
    let offsets = Offsets::from_device(&stream, &DeviceBuffer::from_host(&stream, &starts)?)?;
    let mut out = DeviceBuffer::zeroed(&stream, 82)?;
    module.chunks_of_threads_checked(&stream, line(2, 3, 0), offsets.cut(out.output()))?;
    module.chunks_of_blocks_checked(
        &stream,
        config((5, 1, 1), (4, 3, 2)),
        offsets.cut(out.output()),
    )?;
    let expected = (0..82).map(|index| match starts.partition_point(|&start| start <= index) {
        0 | 5 => 0,
        after => 2 * label([after - 1, index as usize]),
    });
    assert_eq!(out.to_host_vec(&stream)?, Vec::from_iter(expected));

    let mut short = out.slice_mut(..79)?;
    let refused =
        module.chunks_of_threads_checked(&stream, line(2, 3, 0), offsets.cut(short.output()));
    assert!(refused.unwrap_err().to_string().contains("last offset is past the end"));
    Ok(())
}

#[test]
fn offsets_that_could_overlap_are_refused() -> Outcome {
    let stream = stream();
    // Each of these chunks alone looks sound, and the first and the last overlap.
    let falling = DeviceBuffer::from_host(&stream, &[0_u32, 5, 2, 7])?;
    let error = Offsets::from_device(&stream, &falling).unwrap_err().to_string();
    assert!(error.contains("offset 2 is 2, which is below the 5 before it"), "{error}");
    let error = Offsets::from_host(&stream, &[-1, 3]).unwrap_err().to_string();
    assert!(error.contains("offset 0 is no valid index"), "{error}");
    Ok(())
}

#[test]
fn the_flat_spaces_have_the_same_accessor() -> Outcome {
    let stream = stream();
    let module = kernels::LoadedModule::new(stream.context())?;
    let [mut first, mut second, mut third] =
        [(); 3].map(|()| DeviceBuffer::zeroed(&stream, 24).unwrap());
    let mut runs = first.slice_mut(..23)?;
    module.flat_parts_checked(&stream, line(4, 2, 0), &mut runs, RowWidth::new(&mut second, 8))?;
    assert_eq!(runs.to_host_vec(&stream)?, labels([23]));
    assert_eq!(second.to_host_vec(&stream)?, labels([3, 8]));

    let [chosen, tiles] = [&mut second, &mut third].map(|buffer| RowWidth::new(buffer, 6));
    module.flat_planes_checked(&stream, config((2, 2, 1), (4, 3, 1)), &mut first, chosen, tiles)?;
    for buffer in [first, second, third] {
        assert_eq!(buffer.to_host_vec(&stream)?, labels([4, 6]));
    }
    Ok(())
}
