//! The targets that kernels are compiled for. Each is one bit, so that a descriptor can name several.

/// NVIDIA's GPUs.
pub const NVPTX: u32 = 1;
/// AMD's GPUs.
pub const AMDGPU: u32 = 2;
/// OpenCL devices.
pub const SPIRV: u32 = 4;
/// Every target, those to come too.
pub const ALL: u32 = u32::MAX;

/// Each target's bit, its name in `#[kernel(target = ..)]`, and how its architectures' names begin.
const TARGETS: [(u32, &str, &str); 3] =
    [(NVPTX, "nvptx", "sm_"), (AMDGPU, "amdgpu", "gfx"), (SPIRV, "spirv", "spirv")];

/// The names of some targets.
pub fn names(targets: u32) -> impl Iterator<Item = &'static str> {
    TARGETS.into_iter().filter_map(move |(bit, name, _)| (bit & targets != 0).then_some(name))
}

/// The target of this name.
pub fn named(name: &str) -> Option<u32> {
    TARGETS.into_iter().find_map(|(bit, own, _)| (own == name).then_some(bit))
}

/// The target of an architecture, such as `sm_90a` or `gfx942`.
pub fn of_arch(arch: &str) -> Option<u32> {
    TARGETS.into_iter().find_map(|(bit, _, prefix)| arch.starts_with(prefix).then_some(bit))
}
