use warplift::prelude::*;
use warplift::thread::{ThreadCoord2D32, ThreadIndex, ThreadIndex32};

fn send<T: Send>() {}
fn share<T: Sync>() {}

static IN_A_STATIC: Option<ThreadIndex<'static>> = None;

#[kernel]
fn through_shared_cells() {
    static CELLS: SharedCells<ThreadIndex<'static>, 1> = SharedCells::UNINIT;
}

#[kernel]
fn through_a_shared_array() {
    static mut ARRAY: SharedArray<ThreadIndex<'static>, 1> = SharedArray::UNINIT;
    ARRAY[0] = thread::index_1d();
}

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn from_the_host(_index: ThreadIndex) {}
}

fn main() {
    send::<ThreadIndex>();
    send::<ThreadIndex32>();
    send::<ThreadCoord2D32>();
    send::<DisjointSlice<u32>>();
    share::<ThreadIndex>();
    let _ = |stream| DeviceBuffer::<ThreadIndex>::zeroed(stream, 1);
}
