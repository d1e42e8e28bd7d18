//! The families of GPUs. Each is one bit, so that a descriptor can name several.

/// NVIDIA's GPUs.
pub const NVPTX: u32 = 1;
/// AMD's GPUs.
pub const AMDGPU: u32 = 2;
/// OpenCL devices.
pub const SPIRV: u32 = 4;
/// Every family, those to come too.
pub const ALL: u32 = u32::MAX;

/// Each family's bit, its name in `#[kernel(target = ..)]`, and how its architectures' names begin.
const FAMILIES: [(u32, &str, &str); 3] =
    [(NVPTX, "nvptx", "sm_"), (AMDGPU, "amdgpu", "gfx"), (SPIRV, "spirv", "spirv")];

/// The names of some families.
pub fn names(families: u32) -> impl Iterator<Item = &'static str> {
    FAMILIES.into_iter().filter(move |family| family.0 & families != 0).map(|family| family.1)
}

/// The family of this name.
pub fn named(name: &str) -> Option<u32> {
    FAMILIES.into_iter().find(|family| family.1 == name).map(|family| family.0)
}

/// The family of an architecture, such as `sm_90a` or `gfx942`.
pub fn of_arch(arch: &str) -> Option<u32> {
    FAMILIES.into_iter().find(|family| arch.starts_with(family.2)).map(|family| family.0)
}
