//! The image: a program's compiled kernels, as the link step embeds them and the runtime reads them.
//!
//! Its bytes are [`MAGIC`], the format's version (`u32`), the body's length (`u64`), both little
//! endian, and the body, which is an [`Image`] in postcard's encoding.
//!
//! Shipped kernels outlive the release that made them. So the image, the panic report and the print
//! format change only with [`VERSION`], and each earlier version is migrated as it is read.

mod kernel;
mod part;
mod spelling;
#[cfg(test)]
mod tests;
mod version_1;

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use serde::{Deserialize, Serialize};

pub use self::kernel::{Absent, Address, Kernel, Param, Stack, Tag, Usage, Variant};
pub use self::part::{IMPORTS_SYMBOL, Part, Piece, for_cuda_12_0, ptx_version};
use crate::predicate::Invalid;
use crate::target;

/// The ELF section that holds the image. The runtime puts one zero byte there too, so that the
/// section exists under plain Cargo; the linker may put that byte on either side.
pub const SECTION: &str = "warplift_image";

/// Opens an image.
pub const MAGIC: [u8; 8] = *b"WARPLIFT";

/// The version of the format. Every earlier one is still read.
pub const VERSION: u32 = 2;

/// All the device code of one program.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Image {
    /// The kernels, once for each architecture that was asked for or that some of them need: by
    /// [target], and oldest first. Empty if there are none. Cubins come before them all.
    pub modules: Vec<Module>,
}

/// A program's kernels for one architecture.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Module {
    /// The oldest architecture that runs it, such as `sm_75`, `gfx942` or `spirv`.
    pub arch: String,
    /// What the driver loads: PTX with no final NUL, a cubin, an AMD code object or SPIR-V.
    #[serde(with = "serde_bytes")]
    pub code: Vec<u8>,
    /// Binary code as text, in a build for `inspect`. Otherwise empty.
    pub assembly: String,
    /// Its kernels, by name.
    pub kernels: Vec<Kernel>,
    /// The kernels that need a newer architecture, or are for another target.
    pub absent: Vec<Absent>,
    /// Its statics in global and constant memory, by name.
    pub statics: Vec<Static>,
    /// Pointers that the code can't express, which the loader writes before any launch.
    pub relocations: Vec<Relocation>,
    /// The entries whose stack the driver can't size.
    pub stacks: Vec<Stack>,
    /// The places where it can panic.
    pub sites: Vec<Site>,
    /// Whether it defines [`LINK_SYMBOL`](crate::report::LINK_SYMBOL).
    pub reports_panics: bool,
    /// Whether it defines [`print::LINK_SYMBOL`](crate::print::LINK_SYMBOL).
    pub prints: bool,
    /// What a driver is given in place of `code`, one at a time. With none, it loads whole.
    pub parts: Vec<Part>,
    /// The contents of large variables, which the loader writes before any relocation.
    pub tables: Vec<Table>,
}

impl Module {
    /// Whether its code is a cubin, which only a GPU of that very architecture loads.
    pub fn is_machine_code(&self) -> bool {
        self.is_for(target::NVPTX) && self.code.starts_with(b"\x7fELF")
    }

    /// Whether its code is PTX.
    pub fn is_ptx(&self) -> bool {
        self.is_for(target::NVPTX) && !self.is_machine_code()
    }

    /// Whether it is for this [target].
    pub fn is_for(&self, bit: u32) -> bool {
        target::of_arch(&self.arch) == Some(bit)
    }
}

/// A static that lives on the device.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Static {
    /// Its Rust path.
    pub path: String,
    /// Its name in the code.
    pub symbol: String,
    /// The key of a `#[constant]`.
    pub key: Option<u128>,
    /// Its size in bytes.
    pub size: u64,
    /// Whether the host may write to it. The code assumes that the others keep their first value.
    pub writable: bool,
}

/// The contents of a variable that the code declares as zeros.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Table {
    /// Its name in the code.
    pub symbol: String,
    /// Its first bytes. The rest stay zero.
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
}

/// A pointer in one global to another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Relocation {
    /// The global that holds the pointer.
    pub symbol: String,
    /// Where in it.
    pub offset: u64,
    /// The global that is pointed to.
    pub target: String,
    /// What to add to that one's address.
    pub addend: i64,
}

/// A place where a kernel can panic.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Site {
    /// What [`Report::site`](crate::report::Report::site) holds.
    pub number: u64,
    /// The source file.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1.
    pub column: u32,
    /// The indices of the kernels that can reach it, in any variant.
    pub kernels: Vec<u32>,
}

/// Why bytes are not an image that this version can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecodeError {
    /// There is no image: the program was not built by `cargo warplift`.
    Missing,
    /// The image has this version of the format, which is newer than [`VERSION`].
    Newer(u32),
    /// The image is cut short or malformed.
    Damaged,
    /// The condition of a kernel's variant is malformed, or past a limit.
    Predicate(Invalid),
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing => f.write_str(
                "this program holds no compiled kernels: build it with `cargo warplift` \
                 (`cargo warplift run`, `cargo warplift test`) instead of plain `cargo`",
            ),
            Self::Newer(version) => write!(
                f,
                "the kernels are in image format {version}, and this `warplift` library reads \
                 format {VERSION}: update the library"
            ),
            Self::Damaged => f.write_str("the program's embedded kernels are damaged"),
            Self::Predicate(fault) => {
                write!(f, "the kernels are damaged: the condition of a variant {fault}")
            }
        }
    }
}

impl core::error::Error for DecodeError {}

impl Image {
    /// The bytes to embed.
    #[inline] // A program never calls it, and so need not compile it.
    pub fn encode(&self) -> Vec<u8> {
        let body = postcard::to_allocvec(self).expect("an image holds only plain data");
        let len = body.len() as u64;
        [&MAGIC[..], &VERSION.to_le_bytes(), &len.to_le_bytes(), &body].concat()
    }

    /// Reads an image from the contents of [`SECTION`], ignoring zero bytes around it.
    pub fn decode(section: &[u8]) -> Result<Self, DecodeError> {
        let start = section.iter().position(|&byte| byte != 0).ok_or(DecodeError::Missing)?;
        let rest = section[start..].strip_prefix(&MAGIC).ok_or(DecodeError::Damaged)?;
        let (version, rest) = rest.split_first_chunk().ok_or(DecodeError::Damaged)?;
        let read: fn(&[u8]) -> postcard::Result<Self> = match u32::from_le_bytes(*version) {
            0 => return Err(DecodeError::Damaged),
            1 => |body| postcard::from_bytes::<version_1::Image>(body).map(Into::into),
            VERSION => |body| postcard::from_bytes(body),
            newer => return Err(DecodeError::Newer(newer)),
        };
        let (len, rest) = rest.split_first_chunk().ok_or(DecodeError::Damaged)?;
        let body = rest.get(..u64::from_le_bytes(*len) as usize).ok_or(DecodeError::Damaged)?;
        let image = read(body).map_err(|_| DecodeError::Damaged)?;
        let mut kernels = image.modules.iter().flat_map(|module| &module.kernels);
        kernels.try_for_each(Kernel::validate).map_err(DecodeError::Predicate)?;
        Ok(image)
    }
}
