//! The intrinsics that only move lanes: table look-ups, and loads and stores of several vectors.

use super::{from_lanes, lane, shape, width, with_lane};
use crate::llvm::{Builder, Opcode, Relation, Type, Value};

/// Replaces a call of the instruction `name`, if it is one of those.
pub fn replace(call: Value, name: &str) {
    let form = name.trim_start_matches(char::is_alphabetic).trim_start_matches(char::is_numeric);
    let args = call.args();
    match (name.split(char::is_numeric).next(), form) {
        (Some("tbl"), "") => look_up(call, call.ty().zero(), &args),
        (Some("tbx"), "") => look_up(call, args[0], &args[1..]),
        (Some("ld"), "" | "r" | "lane") => _ = load(call, form, &args),
        (Some("st"), "" | "lane" | "x2" | "x3" | "x4") => _ = store(call, form, &args),
        _ => {}
    }
}

/// `args` are the table's vectors, and then the indices. One that is past the end keeps `default`'s lane.
fn look_up(call: Value, default: Value, args: &[Value]) {
    let (&indices, table) = args.split_last().expect("it has indices");
    let size = 16 * table.len() as i64;
    let bytes = Builder::at_start(call.function().first_block())
        .alloca(Type::bytes(size as u64))
        .aligned(16);
    let builder = &Builder::before(call);
    for (at, &vector) in (0..).step_by(16).zip(table) {
        builder.store(vector, builder.offset(bytes, at));
    }
    let word = Type::int(64);
    call.replace_with(from_lanes(builder, call.ty(), |n| {
        let index = builder.cast(Opcode::ZExt, lane(builder, indices, n), word);
        let is_inside = builder.is(index, Relation::Less, word.constant(size));
        let at = builder.advance(bytes, builder.select(is_inside, index, word.zero()));
        builder.select(is_inside, builder.load(Type::int(8), at), lane(builder, default, n))
    }));
}

/// The vectors among `args`, and the lane that a `lane` form names.
fn vectors_and_lane(args: &[Value]) -> (Vec<Value>, Option<u32>) {
    let vectors = Vec::from_iter(args.iter().copied().filter(|arg| arg.ty().is_vector()));
    let index = args.get(vectors.len()).and_then(|index| index.as_int());
    (vectors, index.map(|index| index as u32))
}

/// In memory the vectors' lanes alternate. The processor takes any alignment.
fn load(call: Value, form: &str, args: &[Value]) -> Option<()> {
    let (fields, (old, only)) = (call.ty().fields(), vectors_and_lane(args));
    let (ty, count, pointer) = (*fields.first()?, fields.len() as u32, *args.last()?);
    let (size, builder) = (width(ty)? / 8, &Builder::before(call));
    (only.is_some() == (form == "lane")).then_some(())?;
    let element =
        |n: u32| builder.load(shape(ty).0, builder.offset(pointer, (n * size).into())).aligned(1);
    let vectors = Vec::from_iter((0..count).map(|vector| match only {
        Some(index) => with_lane(builder, old[vector as usize], index, element(vector)),
        None if form == "r" => from_lanes(builder, ty, |_| element(vector)),
        None => from_lanes(builder, ty, |index| element(index * count + vector)),
    }));
    call.replace_with(builder.aggregate(call.ty(), &vectors));
    Some(())
}

/// Likewise, but that the `x` forms store one vector after another.
fn store(call: Value, form: &str, args: &[Value]) -> Option<()> {
    let ((vectors, only), pointer) = (vectors_and_lane(args), *args.last()?);
    let ty = vectors.first()?.ty();
    let (size, lanes, builder) = (width(ty)? / 8, shape(ty).1, &Builder::before(call));
    (only.is_some() == (form == "lane")).then_some(())?;
    for (n, &vector) in (0..).zip(&vectors) {
        for index in only.map_or(0..lanes, |index| index..index + 1) {
            let element = match form {
                "lane" => n,
                "" => index * vectors.len() as u32 + n,
                _ => n * lanes + index,
            };
            let at = builder.offset(pointer, (element * size).into());
            builder.store(lane(builder, vector, index), at).aligned(1);
        }
    }
    call.erase();
    Some(())
}
