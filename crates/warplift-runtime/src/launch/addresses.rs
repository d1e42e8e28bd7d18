//! Finds the host's addresses in an argument, where the compiler says that the kernel would use them.

use std::sync::Arc;

use warplift_abi::image::{Address, Tag};

use crate::DriverError;
use crate::streams::session::Session;

/// Whether a word that the kernel may use as an address points into the host's memory.
///
/// # Safety
/// `bytes` must be readable for `size` bytes.
pub(super) unsafe fn holds_host_address(
    bytes: *const u8,
    size: usize,
    uses: &[Address],
    session: &Arc<Session>,
) -> Result<bool, DriverError> {
    // A number may be padding, or an enum's unused payload. The optimiser must not know that, so
    // it is read as the driver will read it: as whatever the memory holds.
    let number = |offset: u32, len: u8| {
        let places =
            (offset as usize..offset as usize + usize::from(len)).take_while(|&at| at < size);
        let mut word = [0; 8];
        for (byte, at) in word.iter_mut().zip(places) {
            // SAFETY: the place is below `size`.
            *byte = unsafe { std::hint::black_box(bytes.wrapping_add(at)).read_volatile() };
        }
        u64::from_le_bytes(word)
    };
    let holds = |tag: &Tag| {
        u8::try_from(number(tag.offset, tag.size)).is_ok_and(|value| tag.values.contains(&value))
    };
    for used in uses.iter().filter(|used| !used.unless.iter().any(holds)) {
        let address = number(used.offset, 8);
        if is_mapped(address) && !session.call(|driver| Ok(driver.is_device_memory(address)))? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether this process has a page at the address. A driver reserves pages for device memory too.
fn is_mapped(address: u64) -> bool {
    // SAFETY: `sysconf` has no preconditions.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64;
    if address < page {
        return false;
    }
    let mut resident = 0;
    // SAFETY: `mincore` touches no page that it is asked of, and writes one byte for one page.
    let status = unsafe { libc::mincore((address & !(page - 1)) as _, 1, &raw mut resident) };
    // Only ENOMEM means unmapped, so a sandbox that forbids the call errs toward refusing.
    status == 0 || std::io::Error::last_os_error().raw_os_error() != Some(libc::ENOMEM)
}
