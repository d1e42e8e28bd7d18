use warplift::prelude::*;

const NONE: u32 = 0;
const FEW: u32 = 32;

#[kernel]
#[launch_bounds(NONE)]
fn computed_zero() {}

#[kernel]
#[launch_bounds(FEW)]
#[launch_contract(domain = 1, block = (64, 1, 1))]
fn computed_too_few() {}

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    #[launch_contract(domain = 2, block = (8, 8, 1))]
    pub fn flat_space_in_a_plane(_: DisjointSlice<u32>) {}

    #[kernel]
    #[launch_contract(domain = 1, block = (1, 1, 1), requires = (_n > 0))]
    pub fn signed(_n: i32) {}

    #[kernel]
    #[launch_contract(domain = 1, block = (1, 1, 1), requires = (_n.len() > 0))]
    pub fn length_of_a_number(_n: u32) {}

    #[kernel(launch_context = context)]
    #[launch_contract(domain = 1, block = (1, 1, 1))]
    pub fn coordinates_not_promised() {
        thread::index_1d_u32(context);
    }

    #[kernel]
    #[launch_contract(domain = 1, block = (1, 1, 1))]
    pub fn sized<const N: usize>() {}
}

fn host(module: &kernels::LoadedModule, stream: &CudaStream) -> Result<(), LaunchContractError> {
    module.prepare_sized::<4>(LaunchConfig2D::new((1, 1), (1, 1), 0))?;
    let prepared = module.prepare_sized::<4>(LaunchConfig1D::new(1, 1, 0))?;
    module.sized::<8>(stream, &prepared)
}

fn main() {
    let _ = host;
}

#[kernel]
#[launch_contract(domain = 1, block = (1, 1, 1), requires = (_n > 0))]
fn signed_in_no_module(_n: i32) {}
