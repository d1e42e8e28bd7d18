//! `st.async` and `red.async`: a thread's values, sent to shared memory of its cluster. Like a bulk
//! load, they land only when a thread waits on their mbarrier.

use super::atomic::Reduction;
use super::bulk::async_per_lane;
use super::transfer::{take_elements, take_space};
use crate::decode::Decoder;
use crate::error::{Result, bad_form, bail};
use crate::exec::BulkLoad;
use crate::syntax::Ty::*;

pub(super) fn decode(d: &mut Decoder<'_>) -> Result<()> {
    d.mode(&["async"])?;
    d.mode(&["mbarrier::complete_tx::bytes"])?;
    let [address, value, barrier] = d.exactly()?;
    let (ty, reduction) = if d.name == "red" {
        d.mode(&["relaxed"])?;
        d.mode(&["cluster"])?;
        let ty = d.ty(&[B32, U32, S32, U64])?;
        (ty, Some(Reduction::take(d)?.of(ty).ok_or_else(bad_form)?))
    } else {
        d.one_of(&["weak", "cluster"]);
        (d.ty(&[B32, U32, S32, F32, B64, U64, S64, F64])?, None)
    };
    let elements = take_elements(d, value)?;
    let size = u64::from(ty.bytes()) * elements.len() as u64;
    d.refuse_if(size > 16)?;
    let space = take_space(d);
    let (to, target) = d.access(address, space, size, true)?;
    let (signal, barrier) = d.access(barrier, space, 8, true)?;
    let mut sources = vec![to, signal];
    for element in elements {
        sources.push(d.source(element, ty)?);
    }
    let run = async_per_lane(move |cx, args, lane| {
        let (space, address) = cx.shared_address(&target, args[0], lane, true)?;
        let (_, signal) = cx.shared_address(&barrier, args[1], lane, true)?;
        if !address.is_multiple_of(size) {
            bail!(
                MisalignedAddress,
                "misaligned asynchronous write of {size} bytes at {address:#x}"
            );
        }
        if cx.owner(address) != cx.owner(signal) {
            bail!(
                BarrierMisuse,
                "an asynchronous store's mbarrier is not in the block that it writes"
            );
        }
        let element = |&reg| cx.get(reg, lane).to_le_bytes().into_iter().take(ty.bytes() as usize);
        let bytes = args[2..].iter().flat_map(element).collect();
        let to = cx.locate_span(space, address, size, true)?;
        let barrier = cx.locate_shared(&barrier, args[1], lane, true)?.cast();
        // SAFETY: both were checked and are aligned, in a space that is shared memory.
        unsafe { cx.load_in_bulk(BulkLoad { to, bytes, barrier, reduction }) }
    });
    d.effect(run, &[], &sources)
}
