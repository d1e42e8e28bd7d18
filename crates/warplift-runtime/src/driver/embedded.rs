//! Finds the image that the link step embedded in this program.

use std::sync::OnceLock;

use warplift_abi::image::{DecodeError, Image, Module};

use super::code;
use crate::error::{DriverError, Result};

/// Makes the section exist in a program that plain Cargo built, so that it links.
#[used]
#[unsafe(link_section = "warplift_image")]
static ANCHOR: u8 = 0;

unsafe extern "C" {
    static __start_warplift_image: u8;
    static __stop_warplift_image: u8;
}

/// The program's kernels, once for each architecture.
pub(crate) fn modules() -> Result<&'static [Module]> {
    static IMAGE: OnceLock<Result<Image, DecodeError>> = OnceLock::new();
    let decoded = IMAGE.get_or_init(|| {
        // Referring to the anchor pulls its object out of the library. Hiding the bounds keeps the
        // optimiser from taking each for a lone byte.
        let [_, start, stop] = std::hint::black_box([
            &raw const ANCHOR,
            &raw const __start_warplift_image,
            &raw const __stop_warplift_image,
        ]);
        // SAFETY: the linker puts these symbols around the section, which is read-only.
        Image::decode(unsafe { std::slice::from_raw_parts(start, stop.addr() - start.addr()) })
    });
    match decoded {
        Ok(image) => Ok(&image.modules),
        Err(error) => Err(DriverError::detailed(code::INVALID_IMAGE, error)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_built_by_plain_cargo_is_told_what_to_run() {
        assert_eq!(warplift_abi::image::SECTION, "warplift_image");
        assert!(format!("{:?}", modules().unwrap_err()).contains("cargo warplift run"));
    }
}
