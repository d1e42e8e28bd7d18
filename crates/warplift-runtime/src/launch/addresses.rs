//! Looks at the words of a launch's values that the compiler says the kernel may use as addresses.
//! One may be a view of a buffer, which the launch then uses, or a reference to the host's memory.

use std::ffi::c_void;
use std::sync::Arc;

use smallvec::SmallVec;
use warplift_abi::descriptor::ParamKind;
use warplift_abi::image::{Address, Param, Tag, Usage};

use super::LaunchContractError::{self, BufferOnOtherDevice, HostAddress};
use super::typed::Kernel;
use crate::memory::allocation::Memory;
use crate::memory::exposed;
use crate::streams::ordering::{Access, FEW, Use};
use crate::streams::session::Session;

/// The buffers that a launch's values hold views of, with what the kernel does to each.
#[derive(Default)]
pub(super) struct Views(SmallVec<[(Arc<Memory>, Access); FEW]>);

/// One parameter's bytes.
struct Value {
    parameter: &'static str,
    bytes: *const u8,
    size: usize,
}

impl Views {
    pub fn uses(&self) -> impl Iterator<Item = Use<'_>> {
        self.0.iter().map(|(memory, access)| Some((memory as _, *access)))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds the views in a launch's arguments. `params` is `None` for foreign code. A `safe` launch
    /// refuses the host's addresses too.
    ///
    /// # Safety
    /// The pointers must be to the parameters that `params` lists, or else that `kernel` does.
    #[inline]
    pub unsafe fn find(
        &mut self,
        kernel: &Kernel,
        params: Option<&'static [Param]>,
        pointers: &[*mut c_void],
        session: &Arc<Session>,
        safe: bool,
    ) -> Result<(), LaunchContractError> {
        let Some(params) = params else {
            // SAFETY: the caller's promise.
            return unsafe { self.find_in_every_word(kernel, pointers, session) };
        };
        for (param, &bytes) in params.iter().zip(pointers) {
            let Usage::Addresses(uses) = &param.usage else { continue };
            let value =
                Value { parameter: &param.name, bytes: bytes.cast(), size: param.size as _ };
            // SAFETY: the caller's promise, here and below.
            let holds = |tag: &Tag| unsafe { value.has_tag(tag) };
            for used in uses.iter().filter(|used| !used.unless.iter().any(holds)) {
                // SAFETY: as above.
                let address = unsafe { value.number(used.offset, 8) };
                if !self.add(kernel, &value, used, address, session)?
                    && safe
                    && !used.is_view
                    && is_mapped(address)
                    && !session.call(|driver| Ok(driver.is_device_memory(address)))?
                {
                    return Err(HostAddress { kernel: kernel.name, parameter: value.parameter });
                }
            }
        }
        Ok(())
    }

    /// For foreign code, which may follow any word.
    ///
    /// # Safety
    /// The pointers must be to the parameters that `kernel` lists.
    unsafe fn find_in_every_word(
        &mut self,
        kernel: &Kernel,
        pointers: &[*mut c_void],
        session: &Session,
    ) -> Result<(), LaunchContractError> {
        let passed = kernel.params.iter().filter(|param| param.size != 0).zip(pointers);
        for (param, &bytes) in passed.filter(|(param, _)| param.kind == ParamKind::Bytes) {
            let parameter = param.name.get();
            let value = Value { parameter, bytes: bytes.cast(), size: param.size as _ };
            for offset in (0..param.size.saturating_sub(7)).step_by(param.align.min(8) as _) {
                let used = Address {
                    offset,
                    unless: Vec::new(),
                    writes: true,
                    keeps: false,
                    is_view: false,
                };
                // SAFETY: the caller's promise.
                self.add(kernel, &value, &used, unsafe { value.number(offset, 8) }, session)?;
            }
        }
        Ok(())
    }

    /// Adds the buffers that have a byte at an address, and says whether there are any. There are
    /// several only if another library's memory was borrowed more than once.
    fn add(
        &mut self,
        kernel: &Kernel,
        value: &Value,
        used: &Address,
        address: u64,
        session: &Session,
    ) -> Result<bool, LaunchContractError> {
        let found = exposed::find(address);
        let stream_device = session.ordinal;
        let is_here = |memory: &Arc<Memory>| memory.device() == stream_device;
        let Some(first) = found.first() else { return Ok(false) };
        if !found.iter().any(is_here) {
            let (kernel, parameter, buffer_device) = (kernel.name, value.parameter, first.device());
            return Err(BufferOnOtherDevice { kernel, parameter, buffer_device, stream_device });
        }
        for memory in found.into_iter().filter(is_here) {
            // The word could be a reference from `with_host`, which no graph or lazy launch may keep.
            memory.require_not_on_host()?;
            let writes = used.writes && memory.has_writable_views();
            if used.keeps {
                memory.note_kept_view(address, writes);
            }
            let access = if writes { Access::Write } else { Access::Read };
            // Neighbouring words are often views of one buffer.
            match self.0.last_mut() {
                Some((last, earlier)) if Arc::ptr_eq(last, &memory) => {
                    *earlier = if writes { access } else { *earlier };
                }
                _ => self.0.push((memory, access)),
            }
        }
        Ok(true)
    }
}

impl Value {
    /// # Safety
    /// The bytes must be readable.
    unsafe fn has_tag(&self, tag: &Tag) -> bool {
        // SAFETY: the caller's promise.
        let number = unsafe { self.number(tag.offset, tag.size) };
        u8::try_from(number).is_ok_and(|number| tag.values.contains(&number))
    }

    /// A number may be padding, or an enum's unused payload. The optimiser must not know that, so it
    /// is read as the driver will read it: as whatever the memory holds.
    ///
    /// # Safety
    /// The bytes must be readable.
    unsafe fn number(&self, offset: u32, len: u8) -> u64 {
        let bytes = std::hint::black_box(self.bytes);
        let mut word = [0; 8];
        for (byte, at) in word.iter_mut().take(len.into()).zip(offset as usize..self.size) {
            // SAFETY: the place is below `size`.
            *byte = unsafe { bytes.add(at).read_volatile() };
        }
        u64::from_le_bytes(word)
    }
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
