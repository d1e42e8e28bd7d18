//! A safe launch refuses what would lead a kernel into the host's memory, and nothing else.

use std::collections::LinkedList;
use std::hint::black_box;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use warplift::LaunchContractError::{self, HostAddress};
use warplift::prelude::*;

use crate::harness::{line, stream};

const ONE: LaunchConfig = line(1, 1, 0);

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn evaluate<F: Fn() -> u64 + Copy + Send + Sync>(f: F, mut out: DisjointSlice<u64>) {
        if let Some(out) = out.get_mut(thread::index_1d()) {
            *out = f();
        }
    }

    /// # Safety
    /// Nothing else may use `total`.
    #[kernel]
    pub unsafe fn add_through_a_cast(amount: &[u32], total: &[u32]) {
        // SAFETY: the caller's promise, and a device's buffer is writable.
        unsafe { AtomicU32::from_ptr(total.as_ptr().cast_mut()) }.fetch_add(amount[0], Relaxed);
    }
}

fn evaluate(f: impl Fn() -> u64 + Copy + Send + Sync) -> Result<u64, LaunchContractError> {
    let stream = stream();
    let module = kernels::load(stream.context()).unwrap();
    let mut out = DeviceBuffer::zeroed(&stream, 1)?;
    module.evaluate_checked(&stream, ONE, f, &mut out)?;
    Ok(out.to_host_vec(&stream)?[0])
}

#[track_caller]
fn assert_refused(outcome: Result<u64, LaunchContractError>) {
    assert!(matches!(outcome, Err(HostAddress { parameter: "f", .. })), "{outcome:?}");
}

#[test]
fn host_references_are_refused_wherever_they_hide() {
    let (number, numbers) = (black_box(5_u64), vec![1_u64, 2, 3]);
    assert_refused(evaluate(|| number + 1));
    let slice = &numbers[..];
    assert_refused(evaluate(move || slice.iter().sum()));
    let nested = (1_u8, [None, Some(&number)]);
    assert_refused(evaluate(move || nested.1[usize::from(nested.0)].map_or(0, |n| *n)));
    let text = black_box("static");
    assert_refused(evaluate(move || text.as_bytes()[0].into()));
}

#[test]
fn function_pointers_and_trait_objects_are_refused() {
    let pointer: fn() -> u64 = || 1;
    assert_refused(evaluate(pointer));
    let object: &(dyn Fn() -> u64 + Sync) = &|| 2;
    assert_refused(evaluate(object));
}

#[test]
fn values_that_only_look_like_addresses_pass() {
    let local = 5_u64;
    let address = std::ptr::from_ref(&local).addr() as u64;
    assert_eq!(evaluate(move || address + 1).unwrap(), address + 1);
    let absent: Option<&u64> = black_box(None);
    assert_eq!(evaluate(move || absent.map_or(9, |n| *n)).unwrap(), 9);
}

#[test]
fn addresses_that_are_only_compared_are_refused() {
    static STEEL: u32 = 1;
    static WOOD: u32 = 1;
    fn relu(x: f32) -> f32 {
        x.max(0.0)
    }
    let (material, activation) = (black_box(&WOOD), black_box(relu as fn(f32) -> f32));
    let number = |reference: &u32| std::ptr::from_ref(reference).addr();
    assert_refused(evaluate(move || std::ptr::eq(material, &WOOD).into()));
    assert_refused(evaluate(move || std::ptr::eq(black_box(material), black_box(&STEEL)).into()));
    assert_refused(evaluate(move || (number(material) / 4 == number(&WOOD) / 4).into()));
    assert_refused(evaluate(move || {
        std::ptr::fn_addr_eq(activation, relu as fn(f32) -> f32).into()
    }));
}

/// Evaluates a closure that captures a value whose unused bytes all hold host addresses.
macro_rules! with_stale_bytes {
    ($name:ident: $ty:ty = $write:expr, $body:expr) => {{
        let mut room = MaybeUninit::<$ty>::uninit();
        let stale = (&raw const room).addr();
        let write: fn(*mut u8) = $write;
        // SAFETY: the words lie within the value, and `write` then makes it a valid one.
        let $name = unsafe {
            let words = room.as_mut_ptr().cast::<usize>();
            (0..size_of::<$ty>() / 8).for_each(|word| words.add(word).write(stale));
            write(words.cast());
            // A copy of the bytes keeps those that a copy of the value need not.
            *black_box(&room)
        };
        // SAFETY: it is valid, as above.
        evaluate(move || $body(unsafe { $name.assume_init_ref() }))
    }};
}

#[derive(Clone, Copy, Debug)]
#[repr(C, align(32))]
struct Padded {
    gain: u64,
}

#[derive(Clone, Copy)]
#[repr(u64)]
#[expect(dead_code, reason = "the test writes its bytes")]
enum Source {
    Nothing,
    Number(u64),
    Table(&'static [u64; 4]),
}

/// Writes the first word.
fn opens_with<const WORD: u64>(value: *mut u8) {
    // SAFETY: each of these types is aligned to a word.
    unsafe { value.cast::<u64>().write(WORD) }
}

#[inline(never)]
fn gain_of(holder: &(&str, &Padded)) -> u64 {
    holder.1.gain + u64::from(holder.0.as_bytes()[0])
}

#[test]
fn stale_padding_passes_wherever_the_value_goes() {
    macro_rules! passes {
        ($($body:expr => $wanted:expr,)*) => {$(
            let outcome = with_stale_bytes!(padded: Padded = opens_with::<20>, $body);
            assert_eq!(outcome.ok(), Some($wanted), "{}", stringify!($body));
        )*};
    }
    passes! {
        |padded: &Padded| format!("{padded:?} {:?}", black_box("text")).len() as u64 => 26,
        |padded: &Padded| format!("{:#?}", black_box(padded) as &dyn std::fmt::Debug).len() as u64 => 24,
        |padded: &Padded| gain_of(black_box(&("a", padded))) => 117,
        |padded: &Padded| black_box(Box::new(*padded)).gain => 20,
        |padded: &Padded| black_box((|padded| padded.gain) as fn(&Padded) -> u64)(padded) => 20,
        |padded: &Padded| {
            let mut all = black_box(Vec::<Padded>::new());
            all.extend([*padded; 3]);
            black_box(&all)[2].gain
        } => 20,
        |padded: &Padded| black_box(LinkedList::from([*padded; 3])).iter().map(|item| item.gain).sum() => 60,
    }
}

#[test]
fn only_the_variant_that_a_value_has_counts_whether_inlined_or_not() {
    fn check(read: impl Fn(&Source) -> u64 + Copy + Send + Sync) {
        assert_eq!(with_stale_bytes!(source: Source = opens_with::<0>, read).unwrap(), 1);
        assert_eq!(with_stale_bytes!(source: Source = opens_with::<1>, read).unwrap(), 2);
        let source = black_box(Source::Table(&[5; 4]));
        assert_refused(evaluate(move || read(&source)));
    }
    #[inline(always)]
    fn inlined(source: &Source) -> u64 {
        match *source {
            Source::Nothing => 1,
            Source::Number(_) => 2,
            Source::Table(table) => table[black_box(1)],
        }
    }
    #[inline(never)]
    fn called(source: &Source) -> u64 {
        inlined(source)
    }
    check(inlined);
    check(called);
}

#[test]
fn stale_bytes_pass_in_an_array_of_enums_with_views() {
    #[derive(Clone, Copy)]
    #[repr(u64)]
    #[expect(dead_code, reason = "the test writes its bytes")]
    enum Texture {
        Black,
        Colour(f32, f32),
        Image(View<'static, f32>),
    }
    fn sample(textures: &[Texture; 2]) -> u64 {
        match textures[thread::threadIdx_x() as usize] {
            Texture::Black => 1,
            Texture::Colour(red, green) => (red + green) as u64,
            Texture::Image(pixels) => pixels[0] as u64,
        }
    }
    let black = |value: *mut u8| {
        opens_with::<0>(value);
        opens_with::<0>(value.wrapping_add(size_of::<Texture>()));
    };
    assert_eq!(with_stale_bytes!(textures: [Texture; 2] = black, sample).unwrap(), 1);
}

#[test]
fn a_reference_that_is_copied_in_pieces_is_refused() {
    #[derive(Clone, Copy)]
    enum Amount {
        Parts(u32, u32, u32),
        Stored(&'static u64),
    }
    let total = |amount: Amount| {
        move || {
            let mut amount = amount;
            if let Amount::Parts(a, b, c) = &mut amount {
                (*a, *b, *c) = (*b + 1, *c + 1, *a + 1);
            }
            match black_box(amount) {
                Amount::Parts(a, b, c) => (a + b + c).into(),
                Amount::Stored(number) => *number,
            }
        }
    };
    assert_eq!(evaluate(total(black_box(Amount::Parts(1, 2, 3)))).unwrap(), 9);
    assert_refused(evaluate(total(black_box(Amount::Stored(&5)))));
}

#[test]
fn references_are_refused_wherever_they_are_put() {
    let number = black_box(&5_u64);
    assert_refused(evaluate(move || format!("{number}").len() as u64));
    assert_refused(evaluate(move || format!("{:?}", black_box(&Some((1, number)))).len() as u64));
    assert_refused(evaluate(move || **black_box(Box::new(number))));
    assert_refused(evaluate(move || black_box(LinkedList::from([number; 3])).into_iter().sum()));
    assert_refused(evaluate(move || {
        let mut all = black_box(Vec::<&u64>::new());
        all.extend([number; 9]);
        *black_box(&all)[8]
    }));
    assert_refused(evaluate(move || black_box(&(move || *number) as &dyn Fn() -> u64)()));
    assert_refused(evaluate(move || {
        let any = black_box(&number as &dyn std::any::Any);
        any.downcast_ref::<&u64>().map_or(0, |number| **number)
    }));
    assert_refused(evaluate(move || {
        let mut slot = &0;
        **black_box(&mut &mut slot) = number;
        *slot
    }));
}

#[test]
fn a_slice_that_is_written_by_a_cast_may_not_also_be_a_cached_input() {
    let stream = stream();
    let module = kernels::load(stream.context()).unwrap();
    let [a, b] = [[1_u32], [2]].map(|data| DeviceBuffer::from_host(&stream, &data).unwrap());
    // SAFETY: the first launch is refused, and in the second nothing else uses `b`.
    unsafe {
        let refusal = module.add_through_a_cast(&stream, ONE, &a, &a).unwrap_err();
        assert!(refusal.to_string().contains("`total`, which overlaps `amount`"), "{refusal}");
        module.add_through_a_cast(&stream, ONE, &a, &b).unwrap();
    }
    assert_eq!(b.to_host_vec(&stream.context().new_stream().unwrap()).unwrap(), [3]);
}
