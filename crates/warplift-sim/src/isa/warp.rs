//! Operations among the lanes of a warp.

use crate::decode::Decoder;
use crate::error::{Result, bad_form};
use crate::exec::{
    Collective, Exchange, Flow, Kind, Reg, Slot, action, infallible, lanes, mask_of,
};
use crate::syntax::Operand;
use crate::syntax::Ty::{self, *};

type Complete = fn(&mut Exchange, u32);

/// Emits the instruction `target, sources.., members`, which waits for its members and then takes
/// its value, and its flag if it is written `d|p`.
fn collective(
    d: &mut Decoder<'_>,
    collective: Collective,
    result: Option<Ty>,
    types: &[Ty],
) -> Result<()> {
    d.mode(&["sync"])?;
    let Some((members, operands)) = d.operands.split_last() else { return Err(bad_form()) };
    d.refuse_if(operands.len() != types.len() + usize::from(result.is_some()))?;
    let mut sources = vec![d.source(members, B32)?];
    for (operand, &ty) in operands[usize::from(result.is_some())..].iter().zip(types) {
        sources.push(d.source(operand, ty)?);
    }
    let join =
        action(move |cx, args, mask| cx.join_collective(collective, mask, args[0], &args[1..]));
    d.emit(Kind::Effect, join, &[], &sources);

    let Some(ty) = result else { return Ok(()) };
    let (value, flag) = d.target_pair(&operands[0], ty)?;
    let is_shuffle = d.name == "shfl";
    let take = action(move |cx, args, mask| {
        if is_shuffle && cx.warp.rendezvous.exchange().missing & mask != 0 {
            cx.start_tracking()?;
        }
        let &mut Exchange { values, ref flags, .. } = cx.warp.rendezvous.exchange();
        let flags = (0..32).fold(0, |bits, lane| bits | u32::from(flags[lane]) << lane);
        cx.write(args[0], mask, &values);
        args.get(1).inspect(|&&flag| cx.set_predicate(flag, mask, flags));
        Ok(Flow::Next)
    });
    d.effect(take, &[value].into_iter().chain(flag).collect::<Vec<Reg>>(), &[])
}

/// Takes one of an instruction's forms. Only lanes with the same form and type complete each other.
fn take_form(
    d: &mut Decoder<'_>,
    name: &'static str,
    forms: &[(&str, Complete)],
    ty: Ty,
) -> Result<Collective> {
    let index = forms.iter().position(|(form, _)| d.flag(form)).ok_or_else(bad_form)?;
    Ok(Collective { name, form: (index as u32) << 8 | ty as u32, complete: forms[index].1 })
}

/// Gives every lane of `group` the same value.
fn share(exchange: &mut Exchange, group: u32, value: u64) {
    lanes(group).for_each(|lane| exchange.values[lane] = value);
}

/// The lanes of `group` whose first operand is `value`.
fn holding(exchange: &Exchange, group: u32, value: u64) -> u32 {
    mask_of(lanes(group).filter(|&lane| exchange.operands[0][lane] == value))
}

pub(super) fn synchronise(d: &mut Decoder<'_>) -> Result<()> {
    d.mode(&["warp"])?;
    collective(d, Collective { name: "bar.warp.sync", form: 0, complete: |_, _| {} }, None, &[])
}

pub(super) fn shuffle(d: &mut Decoder<'_>) -> Result<()> {
    /// `source` takes a lane, the offset, and the segment's first and limiting lanes and its mask.
    fn by(exchange: &mut Exchange, group: u32, source: impl Fn(i32, i32, i32, i32) -> (i32, bool)) {
        for lane in lanes(group) {
            let [_, offset, control] = exchange.operands.each_ref().map(|o| o[lane] as i32);
            let (own, segment) = (lane as i32, control >> 8 & 31);
            let limit = own & segment | control & 31 & !segment;
            let (from, is_valid) = source(own, offset & 31, limit, segment);
            let from = if is_valid { from as usize } else { lane };
            // A value from an inactive lane is undefined.
            let junk = Slot::JUNK.0[0].into();
            exchange.values[lane] =
                if group >> from & 1 != 0 { exchange.operands[0][from] } else { junk };
            exchange.flags[lane] = is_valid;
            exchange.sources[lane] = from as u8;
            exchange.missing = exchange.missing & !(1 << lane) | (!group >> from & 1) << lane;
        }
    }
    const FORMS: [(&str, Complete); 4] = [
        ("up", |x, group| by(x, group, |own, b, limit, _| (own - b, own - b >= limit))),
        ("down", |x, group| by(x, group, |own, b, limit, _| (own + b, own + b <= limit))),
        ("bfly", |x, group| by(x, group, |own, b, limit, _| (own ^ b, own ^ b <= limit))),
        ("idx", |x, group| {
            by(x, group, |own, b, limit, segment| {
                let from = own & segment | b & !segment;
                (from, from <= limit)
            })
        }),
    ];
    let ty = d.ty(&[B32])?;
    let form = take_form(d, "shfl.sync", &FORMS, ty)?;
    collective(d, form, Some(ty), &[ty; 3])
}

pub(super) fn vote(d: &mut Decoder<'_>) -> Result<()> {
    const FORMS: [(&str, Complete); 4] = [
        ("ballot", |x, group| share(x, group, holding(x, group, 1).into())),
        ("all", |x, group| share(x, group, (holding(x, group, 1) == group).into())),
        ("any", |x, group| share(x, group, (holding(x, group, 1) != 0).into())),
        ("uni", |x, group| share(x, group, [0, group].contains(&holding(x, group, 1)).into())),
    ];
    let ty = d.ty(&[B32, Pred])?;
    let form = take_form(d, "vote.sync", if ty == B32 { &FORMS[..1] } else { &FORMS[1..] }, ty)?;
    collective(d, form, Some(ty), &[Pred])
}

pub(super) fn find_matches(d: &mut Decoder<'_>) -> Result<()> {
    const FORMS: [(&str, Complete); 2] = [
        ("any", |x, group| {
            lanes(group)
                .for_each(|lane| x.values[lane] = holding(x, group, x.operands[0][lane]).into())
        }),
        ("all", |x, group| {
            let agree = holding(x, group, x.operands[0][group.trailing_zeros() as usize]) == group;
            share(x, group, if agree { group.into() } else { 0 });
            lanes(group).for_each(|lane| x.flags[lane] = agree);
        }),
    ];
    let ty = d.ty(&[B32, B64])?;
    let form = take_form(d, "match.sync", &FORMS, ty)?;
    collective(d, form, Some(B32), &[ty])
}

pub(super) fn reduce(d: &mut Decoder<'_>) -> Result<()> {
    fn by(exchange: &mut Exchange, group: u32, combine: fn(u32, u32) -> u32) {
        let total = lanes(group).map(|lane| exchange.operands[0][lane] as u32).reduce(combine);
        share(exchange, group, total.unwrap_or(0).into());
    }
    const ADD: (&str, Complete) = ("add", |x, group| by(x, group, u32::wrapping_add));
    let ty = d.ty(&[U32, S32, B32])?;
    let forms: [(&str, Complete); 3] = match ty {
        U32 => [ADD, ("min", |x, g| by(x, g, Ord::min)), ("max", |x, g| by(x, g, Ord::max))],
        S32 => [
            ADD,
            ("min", |x, g| by(x, g, |a, b| (a as i32).min(b as i32) as u32)),
            ("max", |x, g| by(x, g, |a, b| (a as i32).max(b as i32) as u32)),
        ],
        _ => [
            ("and", |x, g| by(x, g, |a, b| a & b)),
            ("or", |x, g| by(x, g, |a, b| a | b)),
            ("xor", |x, g| by(x, g, |a, b| a ^ b)),
        ],
    };
    let form = take_form(d, "redux.sync", &forms, ty)?;
    collective(d, form, Some(ty), &[ty])
}

pub(super) fn elect(d: &mut Decoder<'_>) -> Result<()> {
    let [Operand::Pair(..), _] = d.exactly()? else { return Err(bad_form()) };
    let complete: Complete = |exchange, group| {
        let leader = group.trailing_zeros();
        share(exchange, group, leader.into());
        lanes(group).for_each(|lane| exchange.flags[lane] = lane as u32 == leader);
    };
    collective(d, Collective { name: "elect.sync", form: 0, complete }, Some(B32), &[])
}

pub(super) fn active_mask(d: &mut Decoder<'_>) -> Result<()> {
    let ty = d.ty(&[B32])?;
    let (target, _) = d.registers(ty, &[])?;
    let run = infallible(|cx, args, mask| cx.broadcast(args[0], mask, mask.into()));
    d.emit(Kind::Pure, run, &[target], &[]);
    Ok(())
}
