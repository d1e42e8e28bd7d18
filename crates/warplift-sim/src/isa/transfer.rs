//! Loads and stores.
//!
//! Each element is one relaxed atomic access on the host, which costs no more than a plain one and
//! lets a kernel race with no harm to the simulator.

use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering, fence};
use std::sync::{Mutex, MutexGuard};

use super::movement::words;
use crate::decode::Decoder;
use crate::error::{Result, bad_form};
use crate::exec::{
    Access, Action, Cx, Flow, Kind, Lanes, Pointers, Reg, Span, Step, action, lanes, per_lane,
};
use crate::syntax::Ty::{self, *};
use crate::syntax::{Operand, Space};

const TYPES: [Ty; 15] = [B8, B16, B32, B64, B128, U8, U16, U32, U64, S8, S16, S32, S64, F32, F64];
pub(super) const SCOPES: [&str; 4] = ["cta", "cluster", "gpu", "sys"];

/// An unsigned integer as memory holds it.
pub(super) trait Element: Copy + PartialEq + Into<u64> + Send + Sync + 'static {
    fn truncate(bits: u64) -> Self;
    /// # Safety
    /// `pointer` must be aligned and valid, here and below.
    unsafe fn read(pointer: *mut u8) -> Self;
    /// # Safety
    /// As for `read`.
    unsafe fn write(self, pointer: *mut u8);
}

macro_rules! elements {
    ($($ty:ident $atomic:ident),*) => {$(
        impl Element for $ty {
            #[inline(always)]
            fn truncate(bits: u64) -> Self { bits as Self }
            #[inline(always)]
            unsafe fn read(pointer: *mut u8) -> Self {
                // SAFETY: the caller's promise.
                unsafe { $atomic::from_ptr(pointer.cast()) }.load(Ordering::Relaxed)
            }
            #[inline(always)]
            unsafe fn write(self, pointer: *mut u8) {
                // SAFETY: the caller's promise.
                unsafe { $atomic::from_ptr(pointer.cast()) }.store(self, Ordering::Relaxed)
            }
        }
    )*};
}

elements!(u8 AtomicU8, u16 AtomicU16, u32 AtomicU32, u64 AtomicU64);

/// Makes ordered accesses of several elements indivisible, as one memory transaction is.
pub(super) fn lock_wide_accesses() -> MutexGuard<'static, ()> {
    static LOCK: Mutex<()> = Mutex::new(());
    crate::lock(&LOCK)
}

/// Takes the state space, if the instruction names one.
pub(super) fn take_space(d: &mut Decoder<'_>) -> Space {
    const SPACES: [(&str, Space); 9] = [
        ("global", Space::Global),
        ("shared", Space::Shared),
        ("shared::cta", Space::Shared),
        ("shared::cluster", Space::Cluster),
        ("local", Space::Local),
        ("const", Space::Const),
        ("param", Space::Param),
        ("param::func", Space::Param),
        ("param::entry", Space::Param),
    ];
    d.choice(&SPACES).unwrap_or(Space::Generic)
}

/// Takes the hints for caches, which change no value, and gives the operands without a policy.
pub(super) fn take_hints<'a>(d: &mut Decoder<'a>) -> &'a [Operand<'a>] {
    d.one_of(&["ca", "cg", "cs", "lu", "wb", "wt"]);
    d.one_of(&[
        "L1::evict_normal",
        "L1::evict_unchanged",
        "L1::evict_first",
        "L1::evict_last",
        "L1::no_allocate",
    ]);
    d.one_of(&["L2::evict_normal", "L2::evict_first", "L2::evict_last"]);
    d.one_of(&["L2::64B", "L2::128B", "L2::256B"]);
    match (d.flag("L2::cache_hint"), d.operands) {
        (true, [operands @ .., _policy]) => operands,
        (_, operands) => operands,
    }
}

/// Takes `.v2`, `.v4` or `.v8`, and gives the elements of `operand`.
pub(super) fn take_elements<'a>(
    d: &mut Decoder<'a>,
    operand: &'a Operand<'a>,
) -> Result<&'a [Operand<'a>]> {
    let count = d.choice(&[("v2", 2), ("v4", 4), ("v8", 8)]).unwrap_or(1);
    let elements = elements(operand);
    if elements.len() == count { Ok(elements) } else { Err(bad_form()) }
}

pub(super) fn elements<'a>(operand: &'a Operand<'a>) -> &'a [Operand<'a>] {
    match operand {
        Operand::Vector(elements) => elements,
        _ => std::slice::from_ref(operand),
    }
}

/// A load or store. Its arguments are the elements and then the address.
struct Transfer {
    access: Access,
    /// Bytes in each element.
    width: u32,
    /// Whether it takes part in synchronisation, and how.
    ordering: Option<Ordering>,
}

impl Action for Transfer {
    fn run(&self, cx: &mut Cx<'_>, args: &[Reg], mask: u32) -> Step {
        let Some(ordering) = self.ordering else { return self.transfer(cx, args, mask) };
        self.ordered(cx, args, mask, ordering)
    }

    fn access(&self) -> Option<Access> {
        Some(self.access)
    }
}

impl Transfer {
    #[inline(never)]
    fn ordered(&self, cx: &mut Cx<'_>, args: &[Reg], mask: u32, ordering: Ordering) -> Step {
        let _indivisible = (args.len() > 2).then(lock_wide_accesses);
        if ordering == Ordering::Release {
            fence(ordering);
        }
        self.transfer(cx, args, mask)?;
        if ordering == Ordering::Acquire {
            fence(ordering);
        }
        if !self.access.writes {
            cx.poll();
        }
        Ok(Flow::Next)
    }

    fn transfer(&self, cx: &mut Cx<'_>, args: &[Reg], mask: u32) -> Step {
        let Some((&address, elements)) = args.split_last() else { return Ok(Flow::Next) };
        let mut pointers = Pointers::default();
        let is_global = cx.resolve(&self.access, address, mask, &mut pointers)?;
        for (index, &reg) in elements.iter().enumerate() {
            let (slot, offset) = (cx.slot(reg), index * self.width as usize);
            macro_rules! transfer {
                ($element:ty, $lane:ty) => {
                    if self.access.writes {
                        let changed = &mut cx.block.activity.changed;
                        let detects_change = is_global && !*changed;
                        *changed |= scatter::<$element, $lane>(
                            &*slot.cast(),
                            mask,
                            &pointers,
                            offset,
                            detects_change,
                        );
                    } else {
                        gather::<$element, $lane>(&mut *slot.cast(), mask, &pointers, offset);
                    }
                };
            }
            // SAFETY: `resolve` checked all the elements, and `reg` is long only if they are.
            unsafe {
                match self.width {
                    4 => transfer!(u32, u32),
                    8 => transfer!(u64, u64),
                    2 => transfer!(u16, u32),
                    _ => transfer!(u8, u32),
                }
            }
        }
        Ok(Flow::Next)
    }
}

/// # Safety
/// The pointers of `mask` must be good for a `T` at `offset`.
#[inline(never)]
unsafe fn gather<T: Element, R: Element>(
    to: &mut Lanes<R>,
    mask: u32,
    from: &Pointers,
    offset: usize,
) {
    // SAFETY: the caller's promise.
    let read = |lane: usize| R::truncate(unsafe { T::read(from.get(lane).add(offset)) }.into());
    if mask == u32::MAX {
        (0..32).for_each(|lane| to[lane] = read(lane));
    } else {
        lanes(mask).for_each(|lane| to[lane] = read(lane));
    }
}

/// Stores, and if `detects_change`, says whether that changed memory.
///
/// # Safety
/// As for [`gather`].
#[inline(never)]
unsafe fn scatter<T: Element, R: Element>(
    from: &Lanes<R>,
    mask: u32,
    to: &Pointers,
    offset: usize,
    detects_change: bool,
) -> bool {
    let value = |lane: usize| T::truncate(from[lane].into());
    // SAFETY: the caller's promise.
    unsafe {
        let changes = detects_change
            && lanes(mask).any(|lane| T::read(to.get(lane).add(offset)) != value(lane));
        if mask == u32::MAX {
            (0..32).for_each(|lane| value(lane).write(to.get(lane).add(offset)));
        } else {
            lanes(mask).for_each(|lane| value(lane).write(to.get(lane).add(offset)));
        }
        changes
    }
}

/// Takes the modifiers of a load or store of `count` elements, and its address.
fn take<'a>(
    d: &mut Decoder<'a>,
    ty: Ty,
    count: usize,
    address: &'a Operand<'a>,
) -> Result<(Transfer, Reg)> {
    let writes = d.name == "st";
    let one_way =
        if writes { ("release", Ordering::Release) } else { ("acquire", Ordering::Acquire) };
    let mut ordering = d.choice(&[("relaxed", Ordering::Relaxed), one_way]);
    if ordering.is_some() {
        d.mode(&SCOPES)?;
        d.flag("mmio");
    } else if matches!(d.one_of(&["volatile", "cv", "weak", "nc"]), Some("volatile" | "cv")) {
        ordering = Some(Ordering::Relaxed);
    }
    let size = u64::from(ty.bytes()) * count as u64;
    d.refuse_if(size > 32)?;
    let of_kernel = d.has(&["param::entry"]);
    let space = take_space(d);
    let (base, mut access) = d.access(address, space, size, writes)?;
    access.space = if of_kernel { Space::Param } else { access.space };
    Ok((Transfer { access, width: ty.bytes().min(8), ordering }, base))
}

pub(super) fn load(d: &mut Decoder<'_>) -> Result<()> {
    let (ty, [target, address]) = (d.ty(&TYPES)?, take_hints(d)) else { return Err(bad_form()) };
    let elements = take_elements(d, target)?;
    let may_overtake_wait = d.has_dependency_wait && d.has(&["nc"]);
    let (transfer, base) = take(d, ty, elements.len(), address)?;
    if may_overtake_wait {
        let access = transfer.access;
        let check = per_lane(move |cx, args, lane| {
            cx.check_non_coherent(&access, cx.address(&access, args[0], lane))
        });
        d.effect(check, &[], &[base])?;
    }
    let mut targets = Vec::new();
    for element in elements {
        targets.extend(words(d.loose_target(element, ty, true)?, ty));
    }
    let run = match transfer {
        // An observer needs to see it as a load.
        _ if transfer.access.space == Space::Global && d.program.device.journal().is_some() => {
            Box::new(transfer)
        }
        Transfer { access, width, ordering: None }
            if base.is_constant() && !matches!(access.space, Space::Generic | Space::Local) =>
        {
            load_uniform(access, width)
        }
        _ => Box::new(transfer),
    };
    d.effect(run, &targets, &[base])
}

/// A load from one address by every lane, as of a kernel's parameter.
fn load_uniform(access: Access, width: u32) -> Box<dyn Action> {
    action(move |cx, args, mask| {
        let (elements, lane) = (args.len() - 1, mask.trailing_zeros() as usize);
        let address = cx.address(&access, args[elements], lane);
        let pointer = cx.locate(&access, address, lane)?;
        for (index, &reg) in args[..elements].iter().enumerate() {
            // SAFETY: `locate` checked all the elements.
            let value = unsafe { read(pointer.add(index * width as usize), width) };
            cx.broadcast(reg, mask, value);
        }
        Ok(Flow::Next)
    })
}

/// # Safety
/// `pointer` must be aligned and valid for `width` bytes: 1, 2, 4 or 8.
#[inline]
pub(crate) unsafe fn read(pointer: *mut u8, width: u32) -> u64 {
    // SAFETY: the caller's promise.
    unsafe {
        match width {
            1 => u8::read(pointer).into(),
            2 => u16::read(pointer).into(),
            4 => u32::read(pointer).into(),
            _ => u64::read(pointer),
        }
    }
}

/// # Safety
/// As for [`read`].
#[inline]
pub(crate) unsafe fn write(pointer: *mut u8, width: u32, value: u64) {
    // SAFETY: the caller's promise.
    unsafe {
        match width {
            1 => u8::truncate(value).write(pointer),
            2 => u16::truncate(value).write(pointer),
            4 => u32::truncate(value).write(pointer),
            _ => value.write(pointer),
        }
    }
}

/// Replaces a value atomically, and gives the old one and the new.
///
/// # Safety
/// As for [`read`], with a `width` of at least 2.
#[inline]
pub(super) unsafe fn update(
    pointer: *mut u8,
    width: u32,
    replace: impl Fn(u64) -> u64,
) -> (u64, u64) {
    let mut new = 0;
    macro_rules! update {
        ($atomic:ident) => {
            // SAFETY: the caller's promise.
            unsafe { $atomic::from_ptr(pointer.cast()) }.update(
                Ordering::SeqCst,
                Ordering::SeqCst,
                |old| {
                    new = replace(old as _);
                    new as _
                },
            )
        };
    }
    let old = match width {
        2 => update!(AtomicU16).into(),
        4 => update!(AtomicU32).into(),
        _ => update!(AtomicU64),
    };
    (old, new)
}

pub(super) fn store(d: &mut Decoder<'_>) -> Result<()> {
    let (ty, [address, source]) = (d.ty(&TYPES)?, take_hints(d)) else { return Err(bad_form()) };
    let elements = take_elements(d, source)?;
    let (transfer, base) = take(d, ty, elements.len(), address)?;
    let mut sources = Vec::new();
    for element in elements {
        sources.extend(words(d.loose_source(element, ty)?, ty));
    }
    sources.push(base);
    d.effect(Box::new(transfer), &[], &sources)
}

/// Where a register's value of up to 8 bytes lies in the frame, for each lane.
fn span_bytes<'c>(cx: &'c mut Cx<'_>, span: Span, lane: usize) -> &'c mut [u8] {
    let start = (cx.frame().start + span.offset) as usize;
    &mut cx.warp.stack.bytes(lane)[start..][..span.size as usize]
}

/// Emits a load of a parameter or result that is declared as a register.
pub(crate) fn load_span(d: &mut Decoder<'_>, target: Reg, span: Span) {
    let run = per_lane(move |cx, args, lane| {
        let bytes = span_bytes(cx, span, lane).iter().rev();
        let value = bytes.fold(0, |value, &byte| value << 8 | u64::from(byte));
        cx.set(args[0], lane, value);
        Ok(())
    });
    d.emit(Kind::Effect, run, &[target], &[]);
}

/// The store that matches [`load_span`].
pub(super) fn store_span(d: &mut Decoder<'_>, source: Reg, span: Span) {
    debug_assert!(span.size <= 8);
    let run = per_lane(move |cx, args, lane| {
        let bytes = cx.get(args[0], lane).to_le_bytes();
        span_bytes(cx, span, lane).copy_from_slice(&bytes[..span.size as usize]);
        let start = (cx.frame().start + span.offset) as usize;
        cx.warp.stack.mark(lane, start..start + span.size as usize, 0);
        Ok(())
    });
    d.emit(Kind::Effect, run, &[], &[source]);
}
