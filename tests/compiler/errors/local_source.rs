use warplift::*;

#[kernel]
pub unsafe fn changed(mut map: TmaDescriptor, other: *const TmaDescriptor) {
    unsafe {
        if !other.is_null() {
            map = *other;
        }
        tma::prefetch_tensor_map(&map);
    }
}

fn main() {}
