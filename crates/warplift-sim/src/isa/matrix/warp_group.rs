//! The instructions of a warp group: `wgmma` and `setmaxnreg`. Each warp computes its own 16 rows.

use super::arithmetic::{Arithmetic, Factors, Instruction};
use super::descriptor::Stored;
use super::fragment::Fragment;
use super::sparse::Sparsity;
use super::{
    constant, emit_converged, read, registers, take_elements, take_shape, take_xor,
    uniform_operand, write,
};
use crate::decode::Decoder;
use crate::error::{Result, bad_form, bail};
use crate::exec::{Arrival, BARRIERS, Cx, Flow};
use crate::syntax::{Operand, Ty};

pub(in crate::isa) fn decode(d: &mut Decoder<'_>) -> Result<()> {
    match (d.mode(&["mma_async", "fence", "commit_group", "wait_group"])?, d.operands) {
        ("mma_async", _) => product(d),
        ("fence", []) => emit_converged(d, "wgmma.fence", (&[], &[]), |cx, _| {
            cx.warp.wgmma.is_fenced = true;
            Ok(Flow::Next)
        }),
        ("commit_group", []) => emit_converged(d, "wgmma.commit_group", (&[], &[]), |cx, _| {
            cx.warp.wgmma.commit();
            Ok(Flow::Next)
        }),
        ("wait_group", [max_pending]) => {
            let max_pending = constant(max_pending)? as usize;
            let function = d.index;
            let line = d.line;
            emit_converged(d, "wgmma.wait_group", (&[], &[]), move |cx, _| {
                cx.warp.wgmma.wait(max_pending, &mut cx.warp.stack)?;
                // The warps synchronise, since one thread may then release the group's matrices.
                let arrival = Arrival {
                    thread: cx.warp.index * 32,
                    barrier: BARRIERS + cx.warp.index as usize / 4,
                    warps: Some(warps_in_group(cx)),
                    waits: true,
                    aligned: true,
                    reduces: false,
                    site: (function, cx.pc),
                    line,
                };
                cx.arrive(arrival, u32::MAX, 0)
            })
        }
        _ => Err(bad_form()),
    }
}

fn warps_in_group(cx: &Cx<'_>) -> u32 {
    (cx.launch.warps - cx.warp.index / 4 * 4).min(4)
}

/// The simulator has as many registers as a kernel wants.
pub(in crate::isa) fn limit_registers(d: &mut Decoder<'_>) -> Result<()> {
    d.mode(&["inc", "dec"])?;
    let _ = d.ty(&[Ty::U32])?;
    let [count] = d.exactly()?;
    d.refuse_if(!matches!(constant(count)?, count @ 24..=256 if count % 8 == 0))?;
    emit_converged(d, "setmaxnreg", (&[], &[]), |_, _| Ok(Flow::Next))
}

fn product(d: &mut Decoder<'_>) -> Result<()> {
    let is_sparse = d.flag("sp");
    let shape = take_shape(d)?;
    let ([64, columns, depth], &[sum, a, b]) = (shape, &take_elements(d)[..]) else {
        return Err(bad_form());
    };
    let kept = if is_sparse { depth / 2 } else { depth };
    let is_xor = take_xor(d, a)?;
    let saturates = sum.is_integer() && d.flag("satfinite");
    let is_known = a.multiplies(b, sum) && kept * a.bits() == 256 && a.bits() < 64 && !is_xor;
    let (Some(left), [acc, first, second, rest @ ..]) =
        (Fragment::factor(a, 16, kept).filter(|_| is_known), d.operands)
    else {
        return Err(bad_form());
    };
    let (sparse, adds, options) = match rest {
        [metadata, selector, adds, options @ ..] if is_sparse => {
            (Some((metadata, Sparsity::new(left, selector, false)?)), adds, options)
        }
        [adds, options @ ..] if !is_sparse => (None, adds, options),
        _ => return Err(bad_form()),
    };
    let is_in_registers = matches!(first, Operand::Vector(_));
    let options = options.iter().map(|option| constant(option)).collect::<Result<Vec<_>>>()?;
    let (scales, transposed) = match (&options[..], a.bits() == 16, is_in_registers) {
        ([], ..) if a.is_integer() => ([1, 1], [0, 0]),
        (&[x, y], false, _) if !a.is_integer() => ([x, y], [0, 0]),
        (&[x, y, b], true, true) => ([x, y], [0, b]),
        (&[x, y, a, b], true, false) => ([x, y], [a, b]),
        _ => return Err(bad_form()),
    };
    d.refuse_if(!matches!((scales, transposed), ([1 | -1, 1 | -1], [0 | 1, 0 | 1])))?;

    let result = Fragment::accumulator(sum, 16, columns);
    let count = result.registers();
    let targets = registers(d, acc, (count, sum.register()), true)?;
    let mut sources = targets.clone();
    sources.extend([d.source(adds, Ty::Pred)?, d.source(second, Ty::B64)?]);
    let shape = if is_in_registers { (4, Ty::B32) } else { (1, Ty::B64) };
    sources.extend(registers(d, first, shape, false)?);
    sources.extend(sparse.map(|(metadata, _)| d.source(metadata, Ty::B32)).transpose()?);
    let sparsity = sparse.map(|(_, sparsity)| sparsity);
    let line = d.line;
    // Only Hopper has it.
    let arithmetic = Arithmetic::of(90, Instruction::Wgmma, [a, b, sum], kept);
    emit_converged(d, "wgmma.mma_async", (&targets, &sources), move |cx, args| {
        if warps_in_group(cx) < 4 {
            bail!(MatrixMisuse, "`wgmma` needs a group of four warps, and the block ends sooner");
        }
        let (targets, others) = (&args[..count], &args[2 * count..]);
        let (mut pieces, top) = (Vec::new(), cx.warp.index as usize % 4 * 16);
        let mut stored = |cx: &mut Cx<'_>, reg, element, lines, depth, side: usize| {
            let matrix = Stored { element, lines, depth, is_transposed: transposed[side] == 1 };
            matrix.read(cx, uniform_operand(cx, reg, "descriptors")?, side == 1, &mut pieces)
        };
        let right = stored(cx, others[1], b, 0..columns, depth, 1)?;
        let held = read(cx, &others[2..]);
        let mut left = match is_in_registers {
            true => left.gather(&held, false),
            false => stored(cx, others[2], a, top..top + 16, kept, 0)?,
        };
        if scales[0] != scales[1] {
            left.iter_mut().for_each(|value| *value = -*value);
        }
        let places = sparsity.map(|sparsity| sparsity.places(&held[held.len() - 1])).transpose()?;
        let mut acc = if uniform_operand(cx, others[0], "values of `scale-d`")? == 0 {
            vec![0.0; 16 * columns]
        } else {
            let mut values = read(cx, targets);
            values.iter_mut().for_each(|lanes| cx.warp.wgmma.resolve_token(lanes));
            result.gather(&values, false)
        };
        let factors = Factors { a: &left, places: places.as_deref(), b: &right, columns };
        arithmetic.multiply(&mut acc, factors);
        let tokens = cx.warp.wgmma.start(result.scatter(&acc, saturates), pieces, line)?;
        write(cx, targets, &tokens)
    })
}
