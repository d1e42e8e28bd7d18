//! `multimem`: loads that combine every device's copy of a value, and updates of all the copies.

use super::transfer::{self, SCOPES, take_elements, take_space};
use crate::decode::Decoder;
use crate::error::{Result, bad_form, bail};
use crate::exec::per_lane;
use crate::mappings::Backing;
use crate::memory::Origin;
use crate::syntax::Ty::{self, *};

type Combine = fn(u64, u64) -> u64;

macro_rules! as_type {
    ($ty:ty, $bits:ty, $f:expr) => {
        |a, b| {
            let [a, b] = [a, b].map(|bits| <$ty>::from_ne_bytes((bits as $bits).to_ne_bytes()));
            u64::from(<$bits>::from_ne_bytes($f(a, b).to_ne_bytes()))
        }
    };
}

const OPERATIONS: [(&str, &[Ty], Combine); 12] = [
    ("add", &[U32, S32, U64], u64::wrapping_add),
    ("add", &[F32], as_type!(f32, u32, std::ops::Add::add)),
    ("add", &[F64], as_type!(f64, u64, std::ops::Add::add)),
    ("min", &[U32, U64], u64::min),
    ("max", &[U32, U64], u64::max),
    ("min", &[S32], as_type!(i32, u32, i32::min)),
    ("max", &[S32], as_type!(i32, u32, i32::max)),
    ("min", &[S64], as_type!(i64, u64, i64::min)),
    ("max", &[S64], as_type!(i64, u64, i64::max)),
    ("and", &[B32, B64], |a, b| a & b),
    ("or", &[B32, B64], |a, b| a | b),
    ("xor", &[B32, B64], |a, b| a ^ b),
];

pub(super) fn decode(d: &mut Decoder<'_>) -> Result<()> {
    let form = d.mode(&["ld_reduce", "st", "red"])?;
    let ty = d.ty(&[B32, B64, U32, U64, S32, S64, F32, F64])?;
    let mut operations = OPERATIONS.iter().filter(|(_, types, _)| types.contains(&ty));
    let combine: Combine = match form {
        "st" => |_, new| new,
        _ => operations.find(|(name, ..)| d.flag(name)).ok_or_else(bad_form)?.2,
    };
    d.one_of(&["weak", "relaxed", "acquire", "release"]);
    d.one_of(&SCOPES);
    let space = take_space(d);
    let writes = form != "ld_reduce";
    let [first, second] = d.exactly()?;
    let (address, values) = if writes { (first, second) } else { (second, first) };
    let values = take_elements(d, values)?.iter();
    let mut regs = values
        .map(|value| if writes { d.source(value, ty) } else { d.target(value, ty) })
        .collect::<Result<Vec<_>>>()?;
    let size = u64::from(ty.bytes()) * regs.len() as u64;
    let written = if writes { 0 } else { regs.len() };
    let (base, access) = d.access(address, space, size, writes)?;
    regs.push(base);
    let width = ty.bytes();
    let ones = u64::MAX >> (64 - ty.bits());
    let run = per_lane(move |cx, args, lane| {
        let elements = &args[..args.len() - 1];
        let address = cx.address(&access, args[elements.len()], lane);
        let found = cx.memory().find(address, size).filter(|_| address.is_multiple_of(size));
        let Some(mapping) = found.filter(|found| found.extent.origin == Origin::Multicast) else {
            let place = cx.memory().describe(address);
            bail!(
                IllegalAddress,
                "`multimem` needs {size} aligned bytes of a multicast mapping, and {address:#x} is {place}"
            );
        };
        let Some(bound) = mapping.backing.as_ref().and_then(Backing::copies) else {
            bail!(IllegalAddress, "a device has no memory bound at {address:#x}");
        };
        for (index, &reg) in (0..).zip(elements) {
            let offset = address - mapping.extent.start + index * u64::from(width);
            let copies = bound.iter().map(|(memory, start)| memory.pointer(start + offset));
            // SAFETY: the address is aligned and within the mapping, and so within each part.
            unsafe {
                if writes {
                    let update = |old| combine(old, cx.get(reg, lane) & ones);
                    copies.for_each(|at| _ = transfer::update(at, width, update));
                } else {
                    let all = copies.map(|at| transfer::read(at, width)).reduce(combine);
                    cx.set(reg, lane, all.unwrap_or_default());
                }
            }
        }
        cx.block.activity.changed |= writes;
        Ok(())
    });
    let (targets, sources) = regs.split_at(written);
    d.effect(run, targets, sources)
}
