use warplift::prelude::*;

pub type Everyones<'a> = &'a mut [u32];

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn aliased(_: &mut [u32]) {}

    #[kernel]
    #[launch_contract(domain = 1, block = (1, 1, 1))]
    pub fn aliased_by_another_name(_: Everyones) {}

    #[kernel(unchecked_indexing)]
    pub fn unchecked() {}

    #[kernel(unchecked_indexing)]
    #[launch_contract(domain = 1, block = (1, 1, 1))]
    pub fn contracted() {}

    #[kernel]
    pub unsafe fn conditional() {}
}

fn host(module: &kernels::LoadedModule, stream: &CudaStream, buffer: &mut DeviceBuffer<u32>) {
    let (config, line) = (LaunchConfig::for_num_elems(1), LaunchConfig1D::new(1, 1, 0));
    let _ = module.aliased_checked(stream, config, buffer);
    let prepared = module.prepare_aliased_by_another_name(line).unwrap();
    let _ = module.aliased_by_another_name(stream, &prepared, buffer);
    let _ = module.unchecked_checked(stream, config);
    let _ = module.contracted_checked(stream, config);
    let _ = module.contracted(stream, &module.prepare_contracted(line).unwrap());
    let _ = module.conditional_checked(stream, config);
}

fn main() {
    let _ = host;
}
