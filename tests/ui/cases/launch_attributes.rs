use warplift::prelude::*;

#[launch_bounds(64)]
fn no_kernel() {}

#[launch_contract(domain = 1, block = (1, 1, 1))]
struct NoFunction;

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    #[launch_bounds]
    fn no_arguments() {}

    #[kernel]
    #[launch_bounds(64, 2, 1)]
    fn three_arguments() {}

    #[launch_bounds(0)]
    #[kernel]
    fn no_threads() {}

    #[launch_bounds(64)]
    #[kernel]
    #[launch_bounds(128)]
    fn two_bounds() {}

    #[kernel]
    #[launch_contract(domain = 1, block = (1, 1, 1))]
    #[launch_contract(domain = 1, block = (2, 1, 1))]
    fn two_contracts() {}

    #[launch_contract(block = (64, 1, 1))]
    #[kernel]
    fn no_domain() {}

    #[kernel]
    #[launch_contract(domain = 4, block = (64, 1, 1))]
    fn fourth_dimension() {}

    #[kernel]
    #[launch_contract(domain = 2)]
    pub fn no_block() {}

    #[kernel]
    #[launch_contract(domain = 1, block = (8, 8))]
    fn short_block() {}

    #[kernel]
    #[launch_contract(domain = 1, block = (8, 8, 1))]
    fn block_outside_domain() {}

    #[kernel]
    #[launch_contract(domain = 2, block = (64, 64, 1))]
    fn huge_block() {}

    #[kernel]
    #[launch_bounds(32)]
    #[launch_contract(domain = 1, block = (64, 1, 1))]
    fn block_over_bounds() {}

    #[kernel]
    #[launch_contract(domain = 1, domain = 2)]
    fn repeated_key() {}

    #[kernel]
    #[launch_contract(domain = 1, grid = (1, 1, 1))]
    fn unknown_key() {}

    #[kernel]
    #[launch_contract(domain = 1, block = (1, 1, 1), coordinates = u16)]
    fn narrow() {}

    #[kernel]
    #[launch_contract(domain = 1, block = (1, 1, 1), dynamic_shared = 4, dynamic_shared_range = (4, 8))]
    fn both_sizes() {}

    #[kernel]
    #[launch_contract(domain = 1, block = (1, 1, 1), dynamic_shared_range = (8, 4))]
    fn empty_range() {}

    #[kernel]
    #[launch_contract(domain = 1, block = (1, 1, 1), dynamic_shared_alignment = 24)]
    fn odd_alignment() {}

    #[kernel]
    #[launch_contract(domain = 1, block = (1, 1, 1))]
    fn aliased(_: &mut [u32]) {}

    #[kernel]
    #[launch_contract(domain = 1, block = (1, 1, 1), requires = (n, n / 2 > 0, m > 0))]
    fn bad_relations(n: u32) {
        let _ = n;
    }

    #[kernel]
    #[cluster_launch(4, 4)]
    #[cooperative_launch(true)]
    fn large_cluster() {}

    #[kernel]
    #[cluster_launch]
    fn no_cluster() {}
}

fn main() {
    no_kernel();
    let _ = |module: kernels::LoadedModule| {
        module.prepare_no_block(LaunchConfig2D::new((1, 1), (1, 1), 0))
    };
}

#[kernel]
#[launch_contract(domain = 1, block = (1, 1, 1), requires = (_n + (_n + (_n + (_n + (_n + (_n + (_n + (_n + (_n + (_n + (_n + (_n + (_n + (_n + (_n + (_n + _n))))))))))))))) > 0))]
fn too_deep(_n: u32) {}
