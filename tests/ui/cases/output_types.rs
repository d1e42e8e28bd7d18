use std::cell::Cell;
use std::marker::PhantomData;

use warplift::Shape;
use warplift::prelude::*;

struct Underived<'a>(DisjointSlice<'a, u32>);

#[derive(Outputs)]
struct Borrowing<'a>(&'a mut [u32]);

#[derive(Outputs)]
enum Either<'a> {
    Left(DisjointSlice<'a, u32>),
}

#[derive(Outputs)]
struct Local<'a>(DisjointSlice<'a, u32>, PhantomData<*const Cell<u32>>);

#[derive(Outputs)]
struct Plain<'a>(DisjointSlice<'a, u32>);

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn underived(_outputs: Underived) {}

    #[kernel]
    pub fn local(_outputs: Local) {}

    #[kernel]
    pub fn any<O>(_outputs: O) {}

    #[kernel]
    pub fn others_elements(mut out: DisjointSlice<u32, Tiles<2, 8, 8, PerBlock>>) {
        out.mine().unwrap().1[[0, 0]] = 1;
    }
}

fn launch(module: &kernels::LoadedModule, stream: &CudaStream, buffer: &mut DeviceBuffer<u32>) {
    let config = LaunchConfig::for_num_elems(1);
    let _ = module.local_checked(stream, config, Local(buffer.output(), PhantomData));
    let _ = module.any_checked(stream, config, Local(buffer.output(), PhantomData));
    let _ = module.any_checked(stream, config, buffer.output().shaped([1]).unwrap());
}

fn captured(module: &kernels::LoadedModule, stream: &CudaStream, output: DisjointSlice<u32>) {
    let _ = module.any_checked(stream, LaunchConfig::for_num_elems(1), move || output.len());
}

fn sent(plain: Plain<'static>) {
    std::thread::spawn(move || drop(plain));
}

fn overlapping(mut shape: Shape<2>) {
    shape.strides = [0, 0];
}

fn main() {}
