//! Moving 8×8 tiles of 16-bit elements: `ldmatrix`, `stmatrix` and `movmatrix`.

use super::{emit_converged, registers};
use crate::decode::Decoder;
use crate::error::{Result, bad_form};
use crate::exec::{Flow, Lanes};
use crate::isa::transfer::take_space;
use crate::syntax::Ty;

/// An 8×8 matrix of 16-bit elements: its rows in order, which is also one word for each lane.
type Tile = Lanes<u64>;

fn transposed(tile: &Tile) -> Tile {
    let at = |row: usize, column: usize| tile[row * 4 + column / 2] >> (column % 2 * 16) & 0xffff;
    std::array::from_fn(|lane| at(lane % 4 * 2, lane / 4) | at(lane % 4 * 2 + 1, lane / 4) << 16)
}

pub(in crate::isa) fn transpose(d: &mut Decoder<'_>) -> Result<()> {
    d.mode(&["m8n8"])?;
    d.mode(&["trans"])?;
    d.ty(&[Ty::B16])?;
    let [target, source] = d.exactly()?;
    let (target, source) = (d.target(target, Ty::B32)?, d.source(source, Ty::B32)?);
    emit_converged(d, "movmatrix", (&[target], &[source]), |cx, args| {
        let mut tile = [0; 32];
        cx.read(args[1], &mut tile);
        cx.write(args[0], u32::MAX, &transposed(&tile));
        Ok(Flow::Next)
    })
}

/// `ldmatrix` and `stmatrix`. Lane `8 * t + r` gives the address of row `r` of tile `t`.
pub(in crate::isa) fn transfer(d: &mut Decoder<'_>) -> Result<()> {
    d.mode(&["m8n8"])?;
    d.ty(&[Ty::B16])?;
    let writes = d.name == "stmatrix";
    let transposes = d.flag("trans");
    let space = take_space(d);
    let [first, second] = d.exactly()?;
    let (address, tiles) = if writes { (first, second) } else { (second, first) };
    let count = d.choice(&[("x1", 1), ("x2", 2), ("x4", 4)]).ok_or_else(bad_form)?;
    let mut regs = registers(d, tiles, (count, Ty::B32), !writes)?;
    let (base, access) = d.access(address, space, 16, writes)?;
    regs.push(base);
    let (name, written) = if writes { ("stmatrix", 0) } else { ("ldmatrix", count) };
    emit_converged(d, name, regs.split_at(written), move |cx, args| {
        let mut rows = [std::ptr::null_mut::<u32>(); 32];
        for (lane, row) in rows.iter_mut().enumerate().take(8 * count) {
            *row = cx.locate_shared(&access, args[count], lane, false)?.cast();
        }
        let arrange = |tile: Tile| if transposes { transposed(&tile) } else { tile };
        for (&reg, rows) in args[..count].iter().zip(rows.chunks(8)) {
            let word = |lane: usize| rows[lane / 4].wrapping_add(lane % 4);
            if writes {
                let tile = arrange(std::array::from_fn(|lane| cx.get(reg, lane)));
                // SAFETY: `locate_shared` checked the four words of each row.
                (0..32).for_each(|lane| unsafe { word(lane).write(tile[lane] as u32) });
            } else {
                // SAFETY: as above.
                let tile = std::array::from_fn(|lane| unsafe { word(lane).read() }.into());
                cx.write(reg, u32::MAX, &arrange(tile));
            }
        }
        Ok(Flow::Next)
    })
}
