//! Moves between registers, and between state spaces and generic addresses.

use super::convert::resize;
use super::rule::{each, on_masks, wide};
use super::transfer::{elements, take_elements, take_space};
use crate::decode::Decoder;
use crate::error::{Result, bad_form};
use crate::exec::{Class, Kind, RANK_STRIDE, Reg, per_lane};
use crate::memory::{GUARD, LOCAL_WINDOW, PARAM_WINDOW, SHARED_WINDOW, WINDOW_SIZE};
use crate::syntax::Ty::{self, *};
use crate::syntax::{Operand, Space};

/// Emits a copy between registers of one class.
pub(crate) fn copy(d: &mut Decoder<'_>, to: Reg, from: Reg) {
    let rule = match to.class() {
        Class::Pred => on_masks(|a, _| a),
        Class::Word => wide(|a: u32| a),
        Class::Long => wide(|a: u64| a),
    };
    d.apply(rule, to, &[from]);
}

/// Emits `reg + offset` into a temporary.
pub(crate) fn displace(d: &mut Decoder<'_>, reg: Reg, offset: u64) -> Reg {
    d.derive(each(move |[value, ..]| value.wrapping_add(offset)), reg.class(), &[reg])
}

/// Moves each element of a vector. They go through temporaries, as the two sides may overlap.
fn move_vector(d: &mut Decoder<'_>) -> Result<()> {
    let ty = d.ty(&[B16, B32, B64, U16, U32, U64, S16, S32, S64, F32, F64])?;
    let [targets, sources] = d.exactly()?;
    let count = take_elements(d, targets)?.len();
    d.refuse_if(count != elements(sources).len())?;
    let mut moves = Vec::new();
    for (target, source) in elements(targets).iter().zip(elements(sources)) {
        let source = d.source(source, ty)?;
        let held = d.temporary(source.class());
        copy(d, held, source);
        moves.push((d.target(target, ty)?, held));
    }
    moves.into_iter().for_each(|(target, held)| copy(d, target, held));
    Ok(())
}

pub(super) fn mov(d: &mut Decoder<'_>) -> Result<()> {
    if d.has(&["v2", "v4", "v8"]) {
        return move_vector(d);
    }
    let ty = d.ty(&[Pred, B16, B32, B64, B128, U16, U32, U64, S16, S32, S64, F32, F64])?;
    match d.exactly()? {
        [target, Operand::Vector(parts)] => {
            let element = element(ty, parts)?;
            let parts =
                parts.iter().map(|part| d.source(part, element)).collect::<Result<Vec<_>>>()?;
            let target = d.target(target, ty)?;
            split(target, ty, &parts).for_each(|(whole, parts)| join(d, whole, parts, element));
        }
        [Operand::Vector(parts), source] => {
            let element = element(ty, parts)?;
            let parts =
                parts.iter().map(|part| d.target(part, element)).collect::<Result<Vec<_>>>()?;
            let source = d.source(source, ty)?;
            split(source, ty, &parts).for_each(|(whole, parts)| part(d, whole, parts, element));
        }
        [target, source] => {
            let (source, target) = (d.source(source, ty)?, d.target(target, ty)?);
            words(target, ty)
                .into_iter()
                .zip(words(source, ty))
                .for_each(|(to, from)| copy(d, to, from));
        }
    }
    Ok(())
}

/// The registers that hold a `ty`: two for 128 bits, and otherwise one.
pub(super) fn words(reg: Reg, ty: Ty) -> Vec<Reg> {
    if ty == B128 { Decoder::halves(reg).to_vec() } else { vec![reg] }
}

/// The type of the parts that a `ty` is packed from.
fn element(ty: Ty, parts: &[Operand<'_>]) -> Result<Ty> {
    let fits = |element: &Ty| element.bits() as usize * parts.len() == ty.bits() as usize;
    let element = [B8, B16, B32, B64].into_iter().find(fits);
    element.filter(|_| ty.is_bits() && parts.len() <= 4).ok_or_else(bad_form)
}

/// Pairs each register of a `ty` with its parts.
fn split(reg: Reg, ty: Ty, parts: &[Reg]) -> impl Iterator<Item = (Reg, &[Reg])> {
    let words = words(reg, ty);
    let each = parts.len().div_ceil(words.len());
    words.into_iter().zip(parts.chunks(each))
}

fn join(d: &mut Decoder<'_>, whole: Reg, parts: &[Reg], element: Ty) {
    let rule = match (parts, element) {
        (&[only], _) => return copy(d, whole, only),
        ([_, _], B32) => wide(|low: u32, high: u32| u64::from(low) | u64::from(high) << 32),
        _ => each(move |parts| {
            parts
                .iter()
                .rev()
                .fold(0, |whole, &part| whole << element.bits() | element.extend(part))
        }),
    };
    d.apply(rule, whole, parts);
}

fn part(d: &mut Decoder<'_>, whole: Reg, parts: &[Reg], element: Ty) {
    for (shift, &part) in (0..).step_by(element.bits() as usize).zip(parts) {
        match (shift, whole.class()) {
            (0, _) => resize(d, part, whole, U64),
            (_, Class::Long) => d.apply(wide(move |a: u64| (a >> shift) as u32), part, &[whole]),
            _ => d.apply(wide(move |a: u32| a >> shift), part, &[whole]),
        }
    }
}

/// The generic addresses of a state space: where they start, and how many there are.
fn window(d: &Decoder<'_>, space: Space) -> (u64, u64) {
    match space {
        Space::Shared | Space::Cluster => (SHARED_WINDOW, WINDOW_SIZE),
        Space::Local => (LOCAL_WINDOW, WINDOW_SIZE),
        Space::Param => (PARAM_WINDOW, WINDOW_SIZE),
        Space::Const => (d.program.constants, GUARD),
        _ => (0, u64::MAX),
    }
}

/// Takes the state space that the instruction must name.
fn named_space(d: &mut Decoder<'_>) -> Result<Space> {
    Some(take_space(d)).filter(|&space| space != Space::Generic).ok_or_else(bad_form)
}

pub(super) fn convert_address(d: &mut Decoder<'_>) -> Result<()> {
    let from_generic = d.flag("to");
    let space = named_space(d)?;
    let ty = d.ty(&[U64])?;
    let (start, _) = window(d, space);
    let shift = if from_generic { start.wrapping_neg() } else { start };
    d.compute(wide(move |address: u64| address.wrapping_add(shift)), ty, &[ty])
}

pub(super) fn is_in_space(d: &mut Decoder<'_>) -> Result<()> {
    let space = named_space(d)?;
    if space == Space::Shared {
        return is_in_own_block(d);
    }
    let within = |(start, size): (u64, u64), address: u64| address.wrapping_sub(start) < size;
    // Global memory is all that no other space claims; kernel parameters lie within it.
    let others = [Space::Shared, Space::Local, Space::Const].map(|other| window(d, other));
    let own = window(d, space);
    let rule = each(move |[address, ..]| match space {
        Space::Global => others.iter().all(|&other| !within(other, address)).into(),
        _ => within(own, address).into(),
    });
    d.compute(rule, Pred, &[U64])
}

/// A block's own shared memory appears twice: by itself, and among that of its cluster.
fn is_in_own_block(d: &mut Decoder<'_>) -> Result<()> {
    let (target, sources) = d.registers(Pred, &[U64])?;
    let run = per_lane(|cx, args, lane| {
        let nth = cx.get(args[1], lane).wrapping_sub(SHARED_WINDOW) / RANK_STRIDE;
        cx.set(args[0], lane, (nth == 0 || nth == u64::from(cx.block.rank) + 1).into());
        Ok(())
    });
    d.emit(Kind::Pure, run, &[target], &sources);
    Ok(())
}
