use warplift::Offsets;
use warplift::prelude::*;

#[derive(Outputs)]
struct Pair<'a> {
    left: DisjointSlice<'a, u32>,
    right: DisjointSlice<'a, u32>,
}

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn pair(_input: View<u32>, _pair: Pair) {}

    #[kernel]
    pub fn two_parts(mut pair: Pair) {
        let (first, second) = (pair.mine(), pair.left.mine());
        drop((first, second));
    }

    #[kernel]
    pub fn two_passes(mut out: DisjointSlice<u32, Tiles<2, 2, 2>>) {
        let (_, mut tile) = out.mine().unwrap();
        let mut elements = tile.iter_mut();
        tile[[0, 0]] = 1;
        elements.next();
    }
}

type Buffer = DeviceBuffer<u32>;

fn aliasing_outputs(buffer: &mut Buffer) -> Pair<'_> {
    Pair { left: buffer.output(), right: buffer.output() }
}

fn one_output_twice(buffer: &mut Buffer) -> Pair<'_> {
    let output = buffer.output();
    Pair { left: output, right: output }
}

fn output_and_view(module: &kernels::LoadedModule, stream: &CudaStream, left: &mut Buffer) {
    let pair = Pair { left: left.output(), right: DisjointSlice::empty() };
    module.pair_checked(stream, LaunchConfig::for_num_elems(1), left.view(), pair).unwrap();
}

fn overlapping_sub_views(buffer: &mut Buffer) {
    let matrix = buffer.output().shaped([2, 2]).unwrap();
    drop((matrix.index_axis(0, 0), matrix.index_axis(1, 0)));
}

fn outlives_its_buffer(mut buffer: Buffer) -> DisjointSlice<'static, u32> {
    buffer.output()
}

fn outlives_its_offsets(offsets: Offsets, buffer: &mut Buffer) -> DisjointSlice<'_, u32, Chunks> {
    offsets.cut(buffer.output())
}

fn main() {}
