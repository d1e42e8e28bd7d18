//! Ordinary types as the elements of buffers, constants and shared cells.

#![forbid(unsafe_code)]

use std::fmt::Debug;
use std::marker::PhantomData;
use std::num::NonZero;

use bytemuck::{AnyBitPattern, Pod, Zeroable};
use warplift::prelude::*;
use warplift::vector::F32x4;
use warplift::{PinnedHostBuffer, asynchronous};

use crate::harness::{Outcome, fill, line, stream};

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Colour([f32; 3]);

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
enum Material {
    Vacuum,
    Diffuse(Colour),
    Metal { albedo: Colour, fuzz: Option<f64> },
    Label(char, bool),
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
struct Padded {
    small: u8,
    large: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy, Pod, Zeroable)]
#[repr(C)]
struct AlsoPod(u32, f32);

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy, AnyBitPattern)]
#[repr(C)]
struct AlsoAnyBits(u8, u32);

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
struct Generic<'a, A, B, const N: usize> {
    several: [(A, u8); N],
    one: B,
    borrow: PhantomData<&'a A>,
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
enum Either<A, B = u8> {
    Left(A),
    Right(Option<B>),
}

fn material(i: usize) -> Material {
    let colour = Colour([i as f32, 0.5, 1.0]);
    match i % 4 {
        0 => Material::Vacuum,
        1 => Material::Diffuse(colour),
        2 => Material::Metal { albedo: colour, fuzz: (i > 40).then_some(0.25) },
        _ => Material::Label(char::from(i as u8), i > 20),
    }
}

fn brightness(material: Material) -> Option<f64> {
    match material {
        Material::Vacuum => None,
        Material::Diffuse(colour) => Some(colour.0[0].into()),
        Material::Metal { albedo, fuzz } => fuzz.map(|fuzz| fuzz + f64::from(albedo.0[0])),
        Material::Label(letter, is_lit) => is_lit.then(|| u32::from(letter).into()),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
enum Uneven {
    Byte(u8),
    Words([u32; 5]),
    Wide(u64),
}

/// It is returned through the stack, where its unused bytes are never written.
#[inline(never)]
fn uneven(i: usize) -> Uneven {
    [Uneven::Byte(i as u8), Uneven::Words([i as u32; 5]), Uneven::Wide(i as u64)][i % 3]
}

fn scaled(uneven: Uneven) -> Option<u32> {
    if let Uneven::Words(words) = uneven { Some(words[4].wrapping_mul(3) ^ 1) } else { None }
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
#[repr(C, align(16))]
struct MostlyPadding(u32);

#[cuda_module]
mod kernels {
    use super::*;

    #[constant]
    static SKY: ConstantMemory<Material> = ConstantMemory::new(Material::Vacuum);
    #[constant]
    static TINT: ConstantMemory<(Colour, bool)> = ConstantMemory::UNINIT;

    #[kernel]
    pub fn reverse<T: Copy>(input: &[T], out: DisjointSlice<T>) {
        fill(out, |i| input[input.len() - 1 - i]);
    }

    #[kernel]
    pub fn make(out: DisjointSlice<Material>) {
        fill(out, material);
    }

    #[kernel]
    pub fn shade(materials: &[Material], out: DisjointSlice<Option<f64>>) {
        fill(out, |i| brightness(materials[i]));
    }

    #[kernel]
    pub fn leave_bytes_unwritten(
        enums: DisjointSlice<Uneven>,
        options: DisjointSlice<Option<u32>>,
        padded: DisjointSlice<MostlyPadding>,
    ) {
        static CELLS: SharedCells<MostlyPadding, 32> = SharedCells::UNINIT;
        let t = thread::threadIdx_x();
        CELLS.set(t as usize, MostlyPadding(t));
        sync_threads();
        fill(enums, uneven);
        fill(options, |i| scaled(uneven(i)));
        fill(padded, |i| CELLS.get(i ^ 1));
    }

    #[kernel]
    pub fn read_constants(out: DisjointSlice<(Material, (Colour, bool))>) {
        fill(out, |_| (SKY.get(), TINT.get()));
    }

    #[kernel]
    pub fn swap_with_neighbour(out: DisjointSlice<(Padded, u32)>) {
        static PAIRS: SharedCells<(Padded, u16), 32> = SharedCells::UNINIT;
        static BOTH: SharedCells<AlsoAnyBits, 32> = SharedCells::UNINIT;
        let t = thread::threadIdx_x() as usize;
        PAIRS.set(t, (Padded { small: t as u8, large: 1 << t }, 100));
        BOTH.set(t, AlsoAnyBits(1, t as u32));
        sync_threads();
        let (padded, hundred) = PAIRS.get(t ^ 1);
        fill(out, |_| (padded, u32::from(hundred) + BOTH.get(t ^ 1).1));
    }
}

#[track_caller]
fn passes_through<T: DeviceCopy<How> + Debug + PartialEq + Send + Sync, How>(first: T, second: T) {
    let stream = stream();
    let kernels = kernels::LoadedModule::new(stream.context()).unwrap();
    let input = DeviceBuffer::from_host(&stream, &[first, second, second]).unwrap();
    let mut out = DeviceBuffer::filled(&stream, 3, first).unwrap();
    kernels.reverse_checked(&stream, line(1, 32, 0), &input, &mut out).unwrap();
    let mut pinned = PinnedHostBuffer::from_slice(stream.context(), &[first; 4]).unwrap();
    out.copy_to_pinned_host(&stream, &mut pinned).unwrap();
    assert_eq!(*pinned, [second, second, first, first]);
}

#[test]
fn ordinary_types_pass_through_a_kernel() {
    let padded = |n: u8| Padded { small: n, large: u64::MAX - u64::from(n) };
    passes_through(true, false);
    passes_through(Some(7), None);
    passes_through(NonZero::new(7_u32), None);
    passes_through((1.5, 'é', NonZero::<u8>::MAX), (2.5, '🦀', NonZero::<u8>::MIN));
    passes_through([F32x4::splat(1.0); 2], [F32x4::new([1.0, 2.0, 3.0, 4.0]); 2]);
    passes_through([padded(1), padded(2)], [padded(3), padded(4)]);
    passes_through(
        [Some((material(42), [true; 3])), None],
        [None, Some((material(3), [false; 3]))],
    );
    passes_through(Either::<_>::Left(AlsoPod(1, 2.0)), Either::Right(Some(3)));
}

#[test]
fn a_plain_bound_takes_pod_and_derived_types() -> Outcome {
    fn zero<T: DeviceCopy>() -> Outcome<T> {
        let stream = stream();
        Ok(DeviceBuffer::<T>::zeroed(&stream, 1)?.to_host_vec(&stream)?[0])
    }
    assert_eq!(zero::<[Colour; 37]>()?, [Colour([0.0; 3]); 37]);
    assert_eq!(zero::<[AlsoPod; 2]>()?, [AlsoPod(0, 0.0); 2]);
    assert_eq!(zero::<AlsoAnyBits>()?, AlsoAnyBits(0, 0));
    assert_eq!(zero::<Generic<Padded, f32, 2>>()?.several[1].0, Padded { small: 0, large: 0 });
    Ok(())
}

#[test]
fn what_zero_is_valid_for_can_be_zeroed() -> Outcome {
    let stream = stream();
    let zeros = DeviceBuffer::<Generic<bool, (char, *const u8), 1>>::zeroed(&stream, 1)?;
    let zero = zeros.to_host_vec(&stream)?[0];
    assert_eq!((zero.several, zero.one), ([(false, 0)], ('\0', std::ptr::null())));

    let mut flags = DeviceBuffer::<(bool, f32)>::managed(&stream, 2)?;
    assert_eq!(flags.with_host(|flags| flags.to_vec())?, [(false, 0.0); 2]);
    Ok(())
}

#[test]
fn futures_take_ordinary_types() -> Outcome {
    use asynchronous::{DeviceOperation, download, upload, zeros};
    assert_eq!(zeros::<bool>(2).and_then(download).sync()?, [false; 2]);
    assert_eq!(upload(vec![Some(1), None]).and_then(download).sync()?, [Some(1), None]);
    Ok(())
}

#[test]
fn a_buffer_is_filled_to_its_end_and_no_further() -> Outcome {
    let stream = stream();
    for len in [0, 1, 2, 3, 64, 1001] {
        let mut all = DeviceBuffer::filled(&stream, len + 2, [1_u8; 3])?;
        all.slice_mut(1..=len)?.fill(&stream, [2, 3, 4])?;
        let expected = [&[[1; 3]][..], &vec![[2, 3, 4]; len], &[[1; 3]]].concat();
        assert_eq!(all.to_host_vec(&stream)?, expected);
    }
    assert_eq!(DeviceBuffer::filled(&stream, 5, ())?.len(), 5);
    Ok(())
}

/// Neither the simulator nor `sanitize` may hold these bytes against a kernel.
#[test]
fn padding_and_unused_payloads_can_be_copied() -> Outcome {
    let stream = stream();
    let kernels = kernels::LoadedModule::new(stream.context())?;
    let mut enums = DeviceBuffer::filled(&stream, 32, uneven(0))?;
    let mut reversed = DeviceBuffer::filled(&stream, 32, uneven(0))?;
    let mut options = DeviceBuffer::filled(&stream, 32, None)?;
    let mut padded = DeviceBuffer::zeroed(&stream, 32)?;
    let warp = line(1, 32, 0);
    kernels.leave_bytes_unwritten_checked(&stream, warp, &mut enums, &mut options, &mut padded)?;
    kernels.reverse_checked(&stream, warp, &enums, &mut reversed)?;
    assert_eq!(reversed.to_host_vec(&stream)?, Vec::from_iter((0..32).rev().map(uneven)));
    assert_eq!(options.to_host_vec(&stream)?, Vec::from_iter((0..32).map(uneven).map(scaled)));
    assert_eq!(padded.to_host_vec(&stream)?, Vec::from_iter((0..32).map(|t| MostlyPadding(t ^ 1))));
    Ok(())
}

#[test]
fn kernels_make_and_read_enums_in_a_graph() -> Outcome {
    let stream = stream();
    let kernels = kernels::LoadedModule::new(stream.context())?;
    let mut made = DeviceBuffer::filled(&stream, 64, Material::Vacuum)?;
    let mut reversed = DeviceBuffer::filled(&stream, 64, Material::Vacuum)?;
    let mut shades = DeviceBuffer::filled(&stream, 64, None)?;
    let graph = stream.context().capture(|stream| -> Outcome {
        kernels.make_checked(stream, line(2, 32, 0), &mut made)?;
        kernels.reverse_checked(stream, line(2, 32, 0), &made, &mut reversed)?;
        Ok(kernels.shade_checked(stream, line(2, 32, 0), &reversed, &mut shades)?)
    })?;
    graph.launch(&stream)?;
    let expected = (0..64).rev().map(material);
    assert_eq!(reversed.to_host_vec(&stream)?, Vec::from_iter(expected.clone()));
    assert_eq!(shades.to_host_vec(&stream)?, Vec::from_iter(expected.map(brightness)));
    Ok(())
}

#[test]
fn constants_hold_ordinary_types() -> Outcome {
    let stream = stream();
    let kernels = kernels::LoadedModule::new(stream.context())?;
    let mut out = DeviceBuffer::filled(&stream, 1, (material(1), (Colour([1.0; 3]), true)))?;
    kernels.set_sky(&stream, &material(42))?;
    kernels.read_constants_checked(&stream, line(1, 1, 0), &mut out)?;
    assert_eq!(out.to_host_vec(&stream)?, [(material(42), (Colour([0.0; 3]), false))]);
    Ok(())
}

#[test]
fn shared_cells_hold_derived_structs_and_tuples() -> Outcome {
    let stream = stream();
    let kernels = kernels::LoadedModule::new(stream.context())?;
    let mut out = DeviceBuffer::zeroed(&stream, 32)?;
    kernels.swap_with_neighbour_checked(&stream, line(1, 32, 0), &mut out)?;
    let of = |t: u32| (Padded { small: t as u8, large: 1 << t }, 100 + t);
    assert_eq!(out.to_host_vec(&stream)?, Vec::from_iter((0..32).map(|t| of(t ^ 1))));
    Ok(())
}
