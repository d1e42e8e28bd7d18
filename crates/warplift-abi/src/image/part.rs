//! The parts of a module's PTX, each of which the driver compiles alone and only when it is needed.

use alloc::string::String;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::{Kernel, Module};

/// The table in which a part finds the addresses of its [`imports`](Part::imports), in order.
pub const IMPORTS_SYMBOL: &str = "__warplift_imports";

/// One kernel and the functions that it reaches, or some variables that kernels share.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// Its text, in order.
    pub pieces: Vec<Piece>,
    /// The entries and variables whose home it is.
    pub defines: Vec<String>,
    /// The variables of other parts that it uses by address.
    pub imports: Vec<String>,
    /// The variables of other parts, in constant memory, that it has a copy of.
    pub copies: Vec<String>,
    /// Whether it has a [`LINK_SYMBOL`](crate::report::LINK_SYMBOL) of its own.
    pub reports_panics: bool,
}

/// Some of a part's text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Piece {
    /// The module's code from one offset up to another.
    Code(usize, usize),
    /// Text that the whole module does not have.
    Text(String),
}

impl Module {
    /// The PTX of one of its parts, unless the image is damaged.
    pub fn text_of(&self, part: &Part) -> Option<Vec<u8>> {
        let mut text = Vec::new();
        for piece in &part.pieces {
            text.extend_from_slice(match piece {
                Piece::Code(start, end) => self.code.get(*start..*end)?,
                Piece::Text(own) => own.as_bytes(),
            });
        }
        Some(text)
    }

    /// The index of the part that is the home of an entry or a variable.
    pub fn home_of(&self, symbol: &str) -> Option<usize> {
        self.parts.iter().position(|part| part.defines.iter().any(|defined| defined == symbol))
    }

    /// The code that a driver is given for a kernel: its part's, or else the whole module's.
    pub fn code_of(&self, entry: &str) -> Option<Vec<u8>> {
        match self.home_of(entry) {
            Some(home) => self.text_of(&self.parts[home]),
            None => self.parts.is_empty().then(|| self.code.clone()),
        }
    }

    /// The same, with the kernel's variants too.
    pub fn code_with_variants(&self, kernel: &Kernel) -> Option<Vec<u8>> {
        let mut with_variants = self.kernels.iter().filter(|own| !own.variants.is_empty());
        match with_variants.position(|own| own.entry == kernel.entry) {
            Some(index) if !self.parts.is_empty() => {
                self.text_of(self.parts.iter().filter(|part| part.defines.is_empty()).nth(index)?)
            }
            _ => self.code_of(&kernel.entry),
        }
    }
}

/// Some PTX as CUDA 12.0 must be given it. Its compiler crashes on a `wgmma` among lines that say where
/// they were inlined, so such code keeps only the lines themselves.
pub fn for_cuda_12_0(ptx: &str) -> String {
    let has_wgmma = ptx.contains("wgmma.");
    let lines = ptx.lines().map(|line| match line.split_once(", function_name ") {
        Some((place, _)) if has_wgmma && place.starts_with("\t.loc\t") => place,
        _ => line,
    });
    lines.flat_map(|line| [line, "\n"]).collect()
}

/// The version that some PTX states, as in (8, 4).
pub fn ptx_version(ptx: &[u8]) -> Option<(u32, u32)> {
    let mut lines = ptx.split(|&byte| byte == b'\n');
    let stated = lines.find_map(|line| line.trim_ascii().strip_prefix(b".version"))?;
    let (major, minor) = str::from_utf8(stated).ok()?.split_whitespace().next()?.split_once('.')?;
    major.parse().ok().zip(minor.parse().ok())
}
