//! One warp's matrix multiplies: `mma`, dense and sparse, and `wmma` with its loads and stores.
//!
//! PTX hides the layout of `wmma`'s fragments, so they take that of `mma`.

use super::arithmetic::{Arithmetic, Factors, Instruction};
use super::fragment::{Element, Fragment};
use super::sparse::Sparsity;
use super::{
    emit_converged, read, registers, take_elements, take_shape, take_xor, uniform_operand, write,
};
use crate::decode::Decoder;
use crate::error::{Result, bad_form, bail};
use crate::exec::{Class, Flow};
use crate::isa::transfer::take_space;
use crate::isa::{read_element, write_element};
use crate::softfloat::Format;
use crate::syntax::Ty;

const F16: Element = Element::Float(Format::F16);
const LAYOUTS: [(&str, bool); 2] = [("row", true), ("col", false)];

/// How many registers hold A or B in `wmma`, which repeats `f16` fragments to fill eight.
fn padded(factor: Fragment) -> usize {
    if factor.element == F16 { factor.registers().max(8) } else { factor.registers() }
}

/// `mma` and `wmma.mma`.
pub(in crate::isa) fn product(d: &mut Decoder<'_>) -> Result<()> {
    let is_opaque = d.name == "wmma" && d.flag("mma");
    let sparse =
        d.choice(&[("sp", false), ("sp::ordered_metadata", true)]).filter(|_| d.name == "mma");
    let [rows, columns, depth] = take_shape(d)?;
    let layouts = [(); 2].map(|()| d.first_choice(&LAYOUTS));
    let [result, a, b, c] = match take_elements(d)[..] {
        [result, c] if is_opaque => [result, F16, F16, c],
        [result, a, b, c] => [result, a, b, c],
        _ => return Err(bad_form()),
    };
    let is_xor = take_xor(d, a)?;
    let saturates = result.is_integer() && d.flag("satfinite");
    if a.bits() == 64 {
        d.flag("rn");
    }
    let kept = if sparse.is_some() { depth / 2 } else { depth };
    let (Some(left), Some(right)) =
        (Fragment::factor(a, rows, kept), Fragment::factor(b, columns, depth))
    else {
        return Err(bad_form());
    };
    let is_known = is_opaque || rows <= 16 && columns == 8 && layouts == [Some(true), Some(false)];
    let (operands, sparsity) = match (d.operands, sparse) {
        _ if !is_known || !a.multiplies(b, result) || !a.multiplies(b, c) => {
            return Err(bad_form());
        }
        (operands @ [_, _, _, _], None) => (operands, None),
        (operands @ [_, _, _, _, _, selector], Some(is_ordered)) => {
            (operands, Some(Sparsity::new(left, selector, is_ordered)?))
        }
        _ => return Err(bad_form()),
    };
    let [after, before] = [result, c].map(|element| Fragment::accumulator(element, rows, columns));
    let (mut regs, mut ends) = (Vec::new(), [0; 4]);
    for (index, part) in [after, left, right, before].into_iter().enumerate() {
        let count =
            if is_opaque && matches!(index, 1 | 2) { padded(part) } else { part.registers() };
        regs.extend(registers(d, &operands[index], (count, part.element.register()), index == 0)?);
        ends[index] = regs.len() - after.registers();
    }
    if let Some(metadata) = operands.get(4) {
        regs.push(d.source(metadata, Ty::B32)?);
    }
    let (name, instruction) =
        if is_opaque { ("wmma.mma", Instruction::Wmma) } else { ("mma.sync", Instruction::Mma) };
    // Where C and D differ, `ptxas` converts the narrower before or after the multiply.
    let accumulator = if c.bits() > result.bits() { c } else { result };
    let arithmetic = match d.program.device.properties().architecture {
        _ if is_xor => Arithmetic::Xor,
        architecture => Arithmetic::of(architecture, instruction, [a, b, accumulator], kept),
    };
    emit_converged(d, name, regs.split_at(after.registers()), move |cx, args| {
        let (targets, sources) = args.split_at(after.registers());
        let values = read(cx, sources);
        let places = sparsity.map(|sparsity| sparsity.places(&values[ends[3]])).transpose()?;
        let (a, b) = (left.gather(&values, false), right.gather(&values[ends[1]..], true));
        let mut acc = before.gather(&values[ends[2]..], false);
        arithmetic.multiply(&mut acc, Factors { a: &a, places: places.as_deref(), b: &b, columns });
        write(cx, targets, &after.scatter(&acc, saturates))
    })
}

/// `wmma.load` and `wmma.store`.
pub(in crate::isa) fn transfer(d: &mut Decoder<'_>) -> Result<()> {
    let writes = d.mode(&["load", "store"])? == "store";
    let role = d.mode(if writes { &["d"] } else { &["a", "b", "c"] })?;
    let [rows, columns, depth] = take_shape(d)?;
    let space = take_space(d);
    let (Some(by_rows), &[element]) = (d.choice(&LAYOUTS), &take_elements(d)[..]) else {
        return Err(bad_form());
    };
    let fragment = match role {
        "a" => Fragment::factor(element, rows, depth),
        "b" => Fragment::factor(element, columns, depth),
        _ => Some(Fragment::accumulator(element, rows, columns)).filter(|_| element.bits() >= 16),
    };
    let (Some(fragment), [first, second, stride @ ..]) = (fragment, d.operands) else {
        return Err(bad_form());
    };
    let count = if matches!(role, "a" | "b") { padded(fragment) } else { fragment.registers() };
    let (address, values) = if writes { (first, second) } else { (second, first) };
    let mut regs = registers(d, values, (count, element.register()), !writes)?;
    let bits = element.bits() as u64;
    let (base, access) = d.access(address, space, bits.div_ceil(8), writes)?;
    let by_lines = by_rows != (role == "b");
    let least = if by_lines { fragment.length } else { fragment.lines } as u64;
    let stride = match stride {
        [] => d.constant(Class::Word, least),
        [stride] => d.source(stride, Ty::U32)?,
        _ => return Err(bad_form()),
    };
    regs.extend([base, stride]);
    // PTX asks for the fragment's size, but CUDA allows any stride of 16 bytes.
    let alignment = (count as u64 * u64::from(element.register().bytes())).min(16);
    let (name, written) = if writes { ("wmma.store", 0) } else { ("wmma.load", count) };
    emit_converged(d, name, regs.split_at(written), move |cx, args| {
        uniform_operand(cx, args[count], "addresses")?;
        let start = cx.address(&access, args[count], 0);
        let stride = u64::from(uniform_operand(cx, args[count + 1], "strides")? as u32);
        if start % alignment != 0 || !(stride * bits).is_multiple_of(8 * alignment) {
            bail!(
                MisalignedAddress,
                "`{name}` at {start:#x}, with a stride of {stride}, has lines that are not aligned to {alignment} bytes"
            );
        }
        let mut values = if writes { read(cx, &args[..count]) } else { vec![[0; 32]; count] };
        let mut elements = Vec::new();
        fragment.each(|_, register, shift, lane, (line, place)| {
            let (major, minor) = if by_lines { (line, place) } else { (place, line) };
            elements.push((register, shift, lane, (major as u64 * stride + minor as u64) * bits));
        });
        for (register, shift, lane, bit) in elements {
            let pointer = cx.locate(&access, start.wrapping_add(bit / 8), lane)?;
            let value = &mut values[register][lane];
            // SAFETY: `locate` checked an access of this size.
            let found = unsafe { read_element(pointer, access.size as u32) };
            if writes {
                let new = *value >> shift & u64::MAX >> (64 - 8 * access.size);
                cx.block.activity.changed |= found != new;
                // SAFETY: as above.
                unsafe { write_element(pointer, access.size as u32, new) };
            } else {
                *value |= (found >> (bit % 8) & u64::MAX >> (64 - bits)) << shift;
            }
        }
        if writes {
            return Ok(Flow::Next);
        }
        (fragment.registers()..count)
            .for_each(|index| values[index] = values[index - fragment.registers()]);
        write(cx, args, &values)
    })
}
