//! Branches, calls, returns and the stack.

use super::rule::wide;
use super::transfer::{load_span, store_span};
use crate::decode::{Binding, Decoder};
use crate::error::{Result, bad_form, bail, error};
use crate::exec::{Class, Flow, Guard, Kind, Reg, Span, action, per_lane};
use crate::module::Symbol;
use crate::syntax::{Constant, Operand, Space, Ty, Variable};

pub(super) fn branch(d: &mut Decoder<'_>) -> Result<()> {
    d.flag("uni");
    let [Operand::Name(name)] = d.exactly()? else { return Err(bad_form()) };
    let label = d.label(name)?;
    let guard = d.guard.take();
    d.branch(guard, label);
    Ok(())
}

pub(super) fn branch_by_index(d: &mut Decoder<'_>) -> Result<()> {
    d.mode(&["idx"])?;
    d.flag("uni");
    let [index, Operand::Name(list)] = d.exactly()? else { return Err(bad_form()) };
    let Binding::Labels(names) = d.lookup(list)? else {
        bail!(InvalidPtx, "`{list}` is not a list of branch targets");
    };
    let mut labels = names.iter().map(|name| d.label(name)).collect::<Result<Vec<_>>>()?;
    let index = d.source(index, Ty::U32)?;
    let outside = d.new_label();
    let after = d.new_label();
    if let Some(guard) = d.guard.take() {
        d.branch(Some(Guard { negated: !guard.negated, ..guard }), after);
    }
    labels.push(outside);
    search(d, index, 0, &labels);
    d.place_label(outside);
    let run = action(|cx, args, mask| {
        let index = cx.get(args[0], mask.trailing_zeros() as usize);
        bail!(InvalidCall, "the index {index} of `brx.idx` is past its list of targets")
    });
    d.emit(Kind::End, run, &[], &[index]);
    d.place_label(after);
    Ok(())
}

/// Emits a binary search for `index` among `labels`, which start at number `first`.
fn search(d: &mut Decoder<'_>, index: Reg, first: usize, labels: &[u32]) {
    if let [only] = labels {
        return d.branch(None, *only);
    }
    let half = labels.len() / 2;
    let upper = d.new_label();
    let middle = (first + half) as u32;
    let reg = d.derive(wide(move |index: u32| index >= middle), Class::Pred, &[index]);
    d.branch(Some(Guard { reg, negated: false }), upper);
    search(d, index, first, &labels[..half]);
    d.place_label(upper);
    search(d, index, first + half, &labels[half..]);
}

pub(super) fn call(d: &mut Decoder<'_>) -> Result<()> {
    d.flag("uni");
    let (results, rest) = match d.operands {
        [Operand::List(results), rest @ ..] => (&results[..], rest),
        rest => (&[][..], rest),
    };
    let (callee, name, arguments) = match rest {
        [callee @ Operand::Name(name), Operand::List(arguments), ..] => {
            (callee, name, &arguments[..])
        }
        [callee @ Operand::Name(name), ..] => (callee, name, &[][..]),
        _ => return Err(bad_form()),
    };
    let declared = match d.lookup(name)? {
        Binding::Symbol(Symbol::Function(i)) => {
            &d.program.functions[i].declaration.signature.parameters[..]
        }
        _ => &[],
    };
    let mut declared = declared
        .iter()
        .flat_map(|parameter| std::iter::repeat_n(parameter, parameter.components()));
    let mut spans = Vec::new();
    for argument in arguments {
        let (span, ty) = place(d, argument, declared.next())?;
        if let Some(ty) = ty {
            let source = d.source(argument, ty)?;
            store_span(d, source, span);
        }
        spans.push(span);
    }
    let places = results.iter().map(|result| place(d, result, None)).collect::<Result<Vec<_>>>()?;
    d.refuse_if(places.len() > 1 && places.iter().any(|(_, ty)| ty.is_none()))?;
    let returned = places.iter().map(|&(span, _)| span).reduce(Span::through);

    let address = d.source(callee, Ty::U64)?;
    let run = action(move |cx, args, mut mask| {
        while mask != 0 {
            let (group, address) = cx.first_group(args[0], mask);
            let called = match cx.launch.kernel.program.function_at(address) {
                Some(function) => cx.call(function, group, &spans, returned),
                None => Err(error!(
                    InvalidCall,
                    "a call to {address:#x}, which is no function of this module"
                )),
            };
            called.map_err(|error| error.in_lane(group.trailing_zeros() as usize))?;
            mask &= !group;
        }
        Ok(Flow::Moved)
    });
    d.emit(Kind::Effect, run, &[], &[address]);
    for (result, (span, ty)) in results.iter().zip(places) {
        if let Some(ty) = ty {
            let target = d.target(result, ty)?;
            load_span(d, target, span);
        }
    }
    Ok(())
}

/// Where an argument or result lies in the frame. One that is a register or a constant is given a
/// place, and its type comes too.
fn place<'a>(
    d: &mut Decoder<'a>,
    operand: &'a Operand<'a>,
    declared: Option<&Variable>,
) -> Result<(Span, Option<Ty>)> {
    if let Operand::Name(name) = operand
        && let Binding::Local(span, _, Space::Param) = d.lookup(name)?
    {
        return Ok((span, None));
    }
    match d.scalar(operand).map(|(_, ty)| ty).or(declared.map(|parameter| parameter.ty)) {
        None | Some(Ty::B128) => Err(bad_form()),
        Some(ty) => Ok((d.allocate_passed(ty)?, Some(ty))),
    }
}

pub(super) fn leave(d: &mut Decoder<'_>) -> Result<()> {
    let [] = d.exactly()?;
    let run = match d.name {
        "exit" => action(|cx, _, mask| cx.exit(mask).map(|()| Flow::Moved)),
        "trap" => action(|_, _, _| bail!(Trap, "the kernel executed `trap`")),
        _ => {
            d.flag("uni");
            end_function(d);
            return Ok(());
        }
    };
    d.emit(Kind::End, run, &[], &[]);
    Ok(())
}

/// Emits a return.
pub(crate) fn end_function(d: &mut Decoder<'_>) {
    for (register, span) in d.result_registers.clone() {
        store_span(d, register, span);
    }
    d.emit(Kind::End, action(|cx, _, mask| cx.ret(mask).map(|()| Flow::Moved)), &[], &[]);
}

pub(super) fn stack(d: &mut Decoder<'_>) -> Result<()> {
    let ty = d.ty(&[Ty::U32, Ty::U64])?;
    let (target, size, align) = match (d.name, d.operands) {
        ("stackrestore", [top]) => {
            let top = d.source(top, ty)?;
            return restore(d, top);
        }
        // The top of the stack is where no bytes would be allocated.
        ("stacksave", [target]) => (target, d.constant(Class::Long, 0), 1),
        ("alloca", [target, size]) => (target, d.source(size, ty)?, 8),
        (
            "alloca",
            &[ref target, ref size, Operand::Constant(Constant::Integer(align @ ..=0x80_0000))],
        ) => (target, d.source(size, ty)?, align.max(8).next_power_of_two()),
        _ => return Err(bad_form()),
    };
    let run = per_lane(move |cx, args, lane| {
        let start = u64::from(cx.warp.stack.top[lane]).next_multiple_of(align);
        match cx.get(args[1], lane) {
            0 => {}
            size => cx.warp.stack.grow(lane, start.saturating_add(size))?,
        }
        cx.set(args[0], lane, start);
        Ok(())
    });
    let target = d.target(target, ty)?;
    d.effect(run, &[target], &[size])
}

fn restore(d: &mut Decoder<'_>, top: Reg) -> Result<()> {
    let run = per_lane(|cx, args, lane| {
        let top = cx.get(args[0], lane);
        if !(cx.frame().end..=cx.warp.stack.top[lane].into()).contains(&top) {
            bail!(IllegalAddress, "`stackrestore` to {top:#x}, which is not in this frame");
        }
        cx.warp.stack.top[lane] = top as u32;
        Ok(())
    });
    d.effect(run, &[], &[top])
}
