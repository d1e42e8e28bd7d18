//! The names that tell this tool which part to play, when it is started by one of them.

/// The name of the link to this tool that Cargo takes for rustdoc.
pub const RUSTDOC: &str = "warplift-rustdoc";
/// The name of the link that Cargo runs tests through.
pub const RUNNER: &str = "warplift-runner";
/// The folder of the link that rustc takes for a linker. The link itself bears the real linker's
/// name, from which rustc infers what arguments to pass.
pub const LINKER_FOLDER: &str = "warplift-linker";
/// The name that the device compiler's process is given.
pub const COMPILER: &str = "warplift-compiler";
