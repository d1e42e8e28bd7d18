//! Every shape of parameter arrives whole, and leaves its neighbours in place.

use super::*;

#[derive(Clone, Copy)]
pub struct Mixed {
    small: u8,
    wide: u64,
    middle: u16,
}

#[derive(Clone, Copy)]
pub struct Byte(u8);

#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Aligned(u32);

#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct Packed(u8, u32);

#[derive(Clone, Copy)]
pub struct Nothing;

#[derive(Clone, Copy)]
pub enum Shape {
    Point,
    Line(u16),
    Box { width: u32, height: u64 },
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
pub struct Pair<T> {
    key: u32,
    value: T,
}

pub type Input<'a> = &'a [u32];
pub type Rows<'a> = DisjointSlice<'a, u32, Runtime2DIndex>;
pub type Same = Uniform<u32>;

/// Declares a kernel that turns its parameters into words, and a test that the CPU gets the same.
macro_rules! round_trips {
    ($($name:ident($($pattern:tt: $ty:ty = $value:expr),*) => $words:expr;)*) => {
        #[cuda_module]
        mod values {
            use super::*;
            $(
                #[kernel]
                pub fn $name(first: u8, $($pattern: $ty,)* last: u8, out: DisjointSlice<u64>) {
                    let words = $words.map(u64::from);
                    fill(out, |i| words[i] ^ u64::from(first - last));
                }
            )*
        }
        $(
            #[test]
            fn $name() -> Outcome {
                let expected = {
                    $(let $pattern: $ty = $value;)*
                    $words.map(|word| u64::from(word) ^ 7)
                };
                let stream = stream();
                let mut out = DeviceBuffer::zeroed(&stream, expected.len())?;
                let module = values::load(stream.context())?;
                // SAFETY: one line of threads, and no pointers.
                unsafe { module.$name(&stream, block(32), 9, $($value,)* 2, &mut out) }?;
                assert_eq!(out.to_host_vec(&stream)?, expected);
                Ok(())
            }
        )*
    };
}

round_trips! {
    narrow_scalars(a: i8 = -3, b: bool = true, c: i16 = -300, d: char = 'é')
        => [a as u64, b.into(), c as u64, d.into()];
    floats(a: f32 = -1.5, b: f64 = 1e300) => [a.to_bits().into(), b.to_bits()];
    wide_integers(a: u128 = u128::MAX / 7, b: i128 = i128::MIN + 5)
        => [a as u64, (a >> 64) as u64, b as u64, (b >> 64) as u64];
    reordered_struct(m: Mixed = Mixed { small: 1, wide: 2 << 40, middle: 3 })
        => [m.small.into(), m.wide, m.middle.into()];
    one_byte_structs(a: Byte = Byte(200), b: Byte = Byte(100)) => [a.0, b.0];
    over_aligned_and_packed(a: Aligned = Aligned(5), p: Packed = Packed(6, 7 << 20))
        => [a.0, p.0.into(), p.1];
    tuple_pattern((a, b, c): (u8, u32, u16) = (1, 2 << 16, 3)) => [a.into(), b, c.into()];
    odd_array(bytes: [u8; 3] = [4, 5, 6]) => bytes;
    long_array(table: [u32; 32] = std::array::from_fn(|i| (i * i) as u32)) => table;
    zero_sized(_: () = (), a: u32 = 8, _: Nothing = Nothing, _: [u64; 0] = [], b: u16 = 9)
        => [a, b.into()];
    options(a: Option<u16> = Some(3), b: Option<bool> = None, c: Option<char> = Some('x'))
        => [a.map_or(0, u32::from), b.map_or(2, u32::from), c.map_or(0, u32::from)];
    enums(all: [Shape; 3] = [Shape::Box { width: 3, height: 5 }, Shape::Point, Shape::Line(7)])
        => all.map(|shape| match shape {
            Shape::Point => 0,
            Shape::Line(length) => length.into(),
            Shape::Box { width, height } => u64::from(width) * height,
        });
}

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn aliases(input: Input, offset: Same, mut out: Rows) {
        if let Some(index) = thread::index_2d_runtime(&out) {
            let value = input[index.row()] + offset.get() * index.col() as u32;
            if let Some(cell) = out.get_mut(index) {
                *cell = value;
            }
        }
    }

    #[kernel]
    pub fn look_up<T: Copy + Into<u64>>(
        #[grid_constant] table: &[T; 32],
        #[grid_constant] mixed: &'_ Mixed,
        out: DisjointSlice<u64>,
    ) {
        fill(out, |i| table[31 - i].into() + mixed.wide);
    }

    #[kernel]
    pub fn reverse(data: &mut [Pair<f32>], _empty: &[u64]) {
        data.reverse();
    }

    /// # Safety
    /// `to` must have an element for each thread.
    #[kernel]
    pub unsafe fn through_pointer(to: *mut u32, mut stream: u32, config: u32) {
        stream += config;
        // SAFETY: the caller's promise.
        unsafe { to.add(thread::threadIdx_x() as usize).write(stream) };
    }
}

#[test]
fn aliases_are_passed_as_what_they_name() -> Outcome {
    let stream = stream();
    let input = DeviceBuffer::from_host(&stream, &[100, 200])?;
    let mut out = DeviceBuffer::zeroed(&stream, 6)?;
    let config = LaunchConfig { block_dim: (4, 2, 1), ..block(1) };
    kernels::load(stream.context())?.aliases_checked(
        &stream,
        config,
        &input,
        5,
        RowWidth::new(&mut out, 3),
    )?;
    assert_eq!(out.to_host_vec(&stream)?, [100, 105, 110, 200, 205, 210]);
    Ok(())
}

#[test]
fn a_grid_constant_is_passed_by_value() -> Outcome {
    let stream = stream();
    let mut out = DeviceBuffer::zeroed(&stream, 3)?;
    let table: [u16; 32] = std::array::from_fn(|i| (i * i) as u16);
    let mixed = Mixed { small: 1, wide: 1000, middle: 3 };
    kernels::load(stream.context())?.look_up_checked(&stream, block(3), table, mixed, &mut out)?;
    assert_eq!(out.to_host_vec(&stream)?, [1961, 1900, 1841]);
    Ok(())
}

#[test]
fn raw_launches_take_mutable_slices_and_pointers() -> Outcome {
    let stream = stream();
    let module = kernels::load(stream.context())?;
    let pairs = [Pair { key: 1, value: 0.5 }, Pair { key: 2, value: 1.5 }];
    let mut data = DeviceBuffer::from_host(&stream, &pairs)?;
    let empty = DeviceBuffer::zeroed(&stream, 0)?;
    let out = DeviceBuffer::<u32>::zeroed(&stream, 2)?;
    // SAFETY: one thread holds `data`, and `out` has an element for each of two.
    unsafe {
        module.reverse(&stream, block(1), &mut data, &empty)?;
        module.through_pointer(&stream, block(2), out.cu_deviceptr() as *mut u32, 3, 4)?;
    }
    assert_eq!(data.to_host_vec(&stream)?, [pairs[1], pairs[0]]);
    assert_eq!(out.to_host_vec(&stream)?, [7, 7]);
    Ok(())
}
