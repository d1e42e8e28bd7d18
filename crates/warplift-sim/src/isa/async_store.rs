//! `st.async` and `red.async`: a thread's values, sent to shared memory of its cluster. Like a bulk
//! load, they land only when a thread waits on their mbarrier.

use super::atomic::Reduction;
use super::bulk::async_per_lane;
use super::transfer::{take_elements, take_space};
use crate::decode::Decoder;
use crate::error::{Result, bail};
use crate::exec::{Access, BulkLoad, Cx, Kind, Reg};
use crate::syntax::Ty::*;

/// Its arguments are the address, the mbarrier's, and the elements.
struct Store {
    target: Access,
    barrier: Access,
    /// Bytes in each element.
    width: usize,
    reduction: Option<Reduction>,
}

pub(super) fn decode(d: &mut Decoder<'_>) -> Result<()> {
    d.mode(&["async"])?;
    d.mode(&["mbarrier::complete_tx::bytes"])?;
    let [address, value, barrier] = d.exactly()?;
    let (ty, reduction) = if d.name == "red" {
        d.mode(&["relaxed"])?;
        d.mode(&["cluster"])?;
        let ty = d.ty(&[B32, U32, S32, U64])?;
        (ty, Some(Reduction::take(d)?.of(ty).ok_or_else(|| d.bad_form())?))
    } else {
        d.one_of(&["weak", "cluster"]);
        (d.ty(&[B32, U32, S32, F32, B64, U64, S64, F64])?, None)
    };
    let elements = take_elements(d, value)?;
    let size = u64::from(ty.bytes()) * elements.len() as u64;
    d.refuse_if(size > 16)?;
    let space = take_space(d);
    let mut sources = Vec::new();
    let mut place = |operand, size| -> Result<Access> {
        let (base, offset, space) = d.address(operand, space)?;
        sources.push(base);
        Ok(Access { space, offset, size, writes: true, is_atomic: false })
    };
    let (target, barrier) = (place(address, size)?, place(barrier, 8)?);
    for element in elements {
        sources.push(d.source(element, ty)?);
    }
    let store = Store { target, barrier, width: ty.bytes() as usize, reduction };
    d.emit(
        Kind::Effect,
        async_per_lane(move |cx, args, lane| store.issue(cx, args, lane)),
        &[],
        &sources,
    );
    Ok(())
}

impl Store {
    fn issue(&self, cx: &mut Cx<'_>, args: &[Reg], lane: usize) -> Result<()> {
        let (space, address) = cx.shared_address(&self.target, args[0], lane, true)?;
        let (_, barrier) = cx.shared_address(&self.barrier, args[1], lane, true)?;
        let size = self.target.size;
        if !address.is_multiple_of(size) {
            bail!(
                MisalignedAddress,
                "misaligned asynchronous write of {size} bytes at {address:#x}"
            );
        }
        if cx.owner(address) != cx.owner(barrier) {
            bail!(
                BarrierMisuse,
                "an asynchronous store's mbarrier is not in the block that it writes"
            );
        }
        let element = |&reg: &Reg| cx.get(reg, lane).to_le_bytes().into_iter().take(self.width);
        let bytes = args[2..].iter().flat_map(element).collect();
        let to = cx.locate_span(space, address, size, true)?;
        let barrier = cx.locate_shared(&self.barrier, args[1], lane, true)?.cast();
        // SAFETY: both were checked and are aligned, in a space that is shared memory.
        unsafe { cx.load_in_bulk(BulkLoad { to, bytes, barrier, reduction: self.reduction }) }
    }
}
