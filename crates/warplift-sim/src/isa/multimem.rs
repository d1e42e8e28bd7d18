//! `multimem`: loads that combine every device's copy of a value, and updates of all the copies.

use super::transfer::{Element, SCOPES, take_elements, take_space};
use crate::decode::Decoder;
use crate::error::{Result, error};
use crate::exec::{Access, Action, Cx, Flow, Kind, Reg, Step, lanes};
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

/// Its arguments are the elements, and then the address.
struct Multimem {
    access: Access,
    combine: Combine,
}

pub(super) fn decode(d: &mut Decoder<'_>) -> Result<()> {
    let form = d.mode(&["ld_reduce", "st", "red"])?;
    let ty = d.ty(&[B32, B64, U32, U64, S32, S64, F32, F64])?;
    let mut operations = OPERATIONS.iter().filter(|(_, types, _)| types.contains(&ty));
    let combine: Combine = match form {
        "st" => |_, new| new,
        _ => operations.find(|(name, ..)| d.flag(name)).ok_or_else(|| d.bad_form())?.2,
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
    let (base, offset, space) = d.address(address, space)?;
    regs.push(base);
    let access = Access { offset, writes, ..Access::read(space, size) };
    let (targets, sources) = regs.split_at(written);
    d.emit(Kind::Effect, Box::new(Multimem { access, combine }), targets, sources);
    Ok(())
}

impl Multimem {
    /// Loads one element and gives it, or else updates it with `value`.
    ///
    /// # Safety
    /// Each pointer must be aligned and valid for a `T`.
    unsafe fn element<T: Element>(&self, copies: impl Iterator<Item = *mut u8>, value: u64) -> u64 {
        let update = |old: T| T::truncate((self.combine)(old.into(), T::truncate(value).into()));
        // SAFETY: the caller's promise.
        let olds = copies.map(|at| unsafe {
            if self.access.writes { T::update(at, update) } else { T::read(at) }
        });
        T::truncate(olds.map(Into::into).reduce(self.combine).unwrap_or_default()).into()
    }
}

impl Action for Multimem {
    fn run(&self, cx: &mut Cx<'_>, args: &[Reg], mask: u32) -> Step {
        let (elements, size) = (&args[..args.len() - 1], self.access.size);
        let width = size / elements.len() as u64;
        for lane in lanes(mask) {
            let address = cx.address(&self.access, args[elements.len()], lane);
            let found = cx
                .memory()
                .find(address, size)
                .filter(|found| found.extent.origin == Origin::Multicast);
            let mapping = found.filter(|_| address.is_multiple_of(size)).ok_or_else(|| {
                let place = cx.memory().describe(address);
                error!(IllegalAddress, "`multimem` needs {size} aligned bytes of a multicast mapping, and {address:#x} is {place}").in_lane(lane)
            })?;
            let bound = mapping.backing.as_ref().and_then(Backing::copies).ok_or_else(|| {
                error!(IllegalAddress, "a device has no memory bound at {address:#x}").in_lane(lane)
            })?;
            for (index, &reg) in (0..).zip(elements) {
                let offset = address - mapping.extent.start + index * width;
                let copies = bound.iter().map(|(memory, start)| memory.pointer(start + offset));
                let value = cx.get(reg, lane);
                // SAFETY: the address is aligned and within the mapping, and so within each part.
                let loaded = unsafe {
                    if width == 4 {
                        self.element::<u32>(copies, value)
                    } else {
                        self.element::<u64>(copies, value)
                    }
                };
                if !self.access.writes {
                    cx.set(reg, lane, loaded);
                }
            }
        }
        cx.block.activity.changed |= self.access.writes;
        Ok(Flow::Next)
    }
}
