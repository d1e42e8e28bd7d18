//! Views in every kind of value: alone, and in closures, structs, enums, tuples and arrays.

#![forbid(unsafe_code)]

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use warplift::*;

use crate::harness::{Outcome, line, stream};

#[derive(Clone, Copy)]
struct Sparse<'a, T> {
    starts: View<'a, u32>,
    columns: View<'a, u32>,
    values: View<'a, T>,
}

#[derive(Clone, Copy)]
struct System<'a, 'b, T> {
    matrix: Sparse<'a, T>,
    vector: View<'b, T>,
}

#[derive(Clone, Copy)]
enum Term<'a> {
    Constant(u8),
    Table(View<'a, u32>),
    Wide { scale: u32, table: View<'a, u64> },
}

impl Term<'_> {
    fn at(self, index: usize) -> u32 {
        match self {
            Self::Constant(value) => value.into(),
            Self::Table(table) => table[index],
            Self::Wide { scale, table } => scale * table[index] as u32,
        }
    }
}

#[inline(never)]
fn total(values: View<u32>) -> u32 {
    values.into_iter().sum()
}

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn view_tabulate<F: Fn(usize) -> u32 + Copy>(value: F, mut out: DisjointSlice<u32>) {
        if let Some((element, index)) = out.get_mut_indexed() {
            *element = value(index.get());
        }
    }

    #[kernel]
    pub fn view_multiply<T>(system: System<T>, mut out: DisjointSlice<T>)
    where
        T: Copy + std::ops::Mul<Output = T> + std::iter::Sum,
    {
        let System { matrix: Sparse { starts, columns, values }, vector } = system;
        if let Some((element, index)) = out.get_mut_indexed() {
            let row = starts[index.get()] as usize..starts[index.get() + 1] as usize;
            let entries = columns[row.clone()].iter().zip(&values[row]);
            *element = entries.map(|(&column, &value)| value * vector[column as usize]).sum();
        }
    }

    #[kernel]
    pub fn view_holders<'a>(
        alone: View<u32>,
        optional: Option<View<'_, u32>>,
        pair: (u8, View<'a, u32>),
        terms: [Term<'a>; 3],
        mut out: DisjointSlice<[u32; 4]>,
    ) {
        if let Some((element, index)) = out.get_mut_indexed() {
            let index = index.get();
            *element = [
                alone[index],
                optional.map_or(0, total),
                u32::from(pair.0) + pair.1[index],
                terms[index % 3].at(index),
            ];
        }
    }

    #[kernel]
    pub fn view_rounds(rounds: View<u32>, mut out: DisjointSlice<u32>) {
        static RING: SharedCells<u32, 32> = SharedCells::UNINIT;
        let lane = thread::threadIdx_x() as usize;
        let mut value = lane as u32;
        for _ in 0..rounds[thread::blockIdx_x() as usize] {
            RING.set(lane, value);
            sync_threads();
            value = RING.get((lane + 1) % 32);
            sync_threads();
        }
        if let Some((element, _)) = out.get_mut_indexed() {
            *element = value;
        }
    }

    #[kernel]
    pub fn view_count<'a, T: Copy + Into<u32>>(keys: View<'a, T>, bins: View<'_, AtomicU32>) {
        if let Some(&key) = keys.get(thread::index_1d().get()) {
            bins[key.into() as usize].fetch_add(1, Relaxed);
        }
    }
}

fn tabulate(
    stream: &CudaStream,
    len: u32,
    value: impl Fn(usize) -> u32 + Copy + Send,
) -> Result<Vec<u32>, Box<dyn std::error::Error>> {
    let mut out = DeviceBuffer::zeroed(stream, len as usize)?;
    let module = kernels::LoadedModule::new(stream.context())?;
    module.view_tabulate_checked(stream, line(1, len, 0), value, &mut out)?;
    Ok(out.to_host_vec(stream)?)
}

#[test]
fn a_closure_captures_views_and_their_ranges() -> Outcome {
    let stream = stream();
    let buffer = DeviceBuffer::from_host(&stream, &Vec::from_iter(0..10_u32))?;
    let all = buffer.view();
    let tail = buffer.slice(4..)?.view().slice(2..)?;
    let sums = tabulate(&stream, 4, move |index| 10 * all[index] + tail[index])?;
    assert_eq!(sums, [6, 17, 28, 39]);
    let prefixes = tabulate(&stream, 4, move |len| total(tail.slice(..len).unwrap_or(all)))?;
    assert_eq!(prefixes, [0, 6, 13, 21]);
    Ok(())
}

#[test]
fn a_generic_struct_holds_structs_of_views() -> Outcome {
    let stream = stream();
    let starts = DeviceBuffer::from_host(&stream, &[0, 2, 2, 5])?;
    let columns = DeviceBuffer::from_host(&stream, &[0, 2, 0, 1, 2])?;
    let values = DeviceBuffer::from_host(&stream, &[1.0_f32, 2.0, 3.0, 4.0, 5.0])?;
    let vector = DeviceBuffer::from_host(&stream, &[1.0, 10.0, 100.0])?;
    let mut out = DeviceBuffer::zeroed(&stream, 3)?;
    let matrix = Sparse { starts: starts.view(), columns: columns.view(), values: values.view() };
    let system = System { matrix, vector: vector.view() };
    let module = kernels::LoadedModule::new(stream.context())?;
    module.view_multiply_checked(&stream, line(1, 32, 0), system, &mut out)?;
    assert_eq!(out.to_host_vec(&stream)?, [201.0, 0.0, 543.0]);
    Ok(())
}

#[test]
fn options_tuples_and_arrays_of_enums_hold_views() -> Outcome {
    let stream = stream();
    let narrow = DeviceBuffer::from_host(&stream, &[1, 2, 3])?;
    let wide = DeviceBuffer::from_host(&stream, &[10, 20, 30])?;
    let mut out = DeviceBuffer::zeroed(&stream, 3)?;
    let module = kernels::LoadedModule::new(stream.context())?;
    let view = narrow.view();
    let terms = [Term::Constant(7), Term::Table(view), Term::Wide { scale: 2, table: wide.view() }];
    for (optional, sum) in [(Some(view), 6), (None, 0)] {
        let config = line(1, 3, 0);
        module.view_holders_checked(&stream, config, view, optional, (4, view), terms, &mut out)?;
        assert_eq!(out.to_host_vec(&stream)?, [[1, sum, 5, 7], [2, sum, 6, 2], [3, sum, 7, 60]]);
    }
    Ok(())
}

#[inline(never)]
fn summarise(entry: Result<(View<u32>, u8), usize>) -> u32 {
    entry.map_or_else(usize::count_ones, |(view, more)| view[0] + u32::from(more))
}

#[derive(Clone, Copy)]
enum Entry<'a> {
    Table(View<'a, u32>),
    Numbers(usize, usize),
    Nothing,
}

impl Entry<'_> {
    fn first(self) -> u32 {
        match self {
            Self::Table(view) => view[0],
            Self::Numbers(left, right) => (left / right) as u32,
            Self::Nothing => 0,
        }
    }
}

#[test]
fn numbers_beside_views_are_not_taken_for_the_hosts_addresses() -> Outcome {
    let stream = stream();
    let buffer = DeviceBuffer::from_host(&stream, &[5_u32])?;
    let address = std::ptr::from_ref(&stream).addr();
    let entries = [Ok(buffer.view()), Err([address; 2])];
    let first = move |index: usize| match entries[index] {
        Ok(view) => view[0],
        Err([left, right]) => (left / right) as u32,
    };
    assert_eq!(tabulate(&stream, 2, first)?, [5, 1]);
    let entries = [Ok((buffer.view(), 1_u8)), Err(address)];
    let first = move |index: usize| summarise(entries[index]);
    assert_eq!(tabulate(&stream, 2, first)?, [6, address.count_ones()]);
    let entries = [Entry::Table(buffer.view()), Entry::Numbers(address, address), Entry::Nothing];
    assert_eq!(tabulate(&stream, 3, move |index| entries[index].first())?, [5, 1, 0]);
    Ok(())
}

#[test]
fn a_view_of_atomics_is_written_through() -> Outcome {
    let stream = stream();
    let keys = DeviceBuffer::from_host(&stream, &[0_u8, 2, 2, 1, 2])?;
    let mut bins = DeviceBuffer::zeroed(&stream, 3)?;
    let module = kernels::LoadedModule::new(stream.context())?;
    let other = stream.context().new_stream()?;
    module.view_count_checked(&other, line(1, 32, 0), keys.view(), bins.as_atomic().view())?;
    assert_eq!(bins.to_host_vec(&stream)?, [1, 1, 3]);
    Ok(())
}

#[test]
fn a_views_element_may_count_barriers() -> Outcome {
    let stream = stream();
    let rounds = DeviceBuffer::from_host(&stream, &[3, 0])?;
    let mut out = DeviceBuffer::zeroed(&stream, 64)?;
    let module = kernels::LoadedModule::new(stream.context())?;
    module.view_rounds_checked(&stream, line(2, 32, 0), rounds.view(), &mut out)?;
    let rotated = (3..32).chain(0..3).chain(0..32);
    assert_eq!(out.to_host_vec(&stream)?, Vec::from_iter(rotated));
    Ok(())
}

#[test]
fn a_cast_leaves_the_buffer_as_it_was() -> Outcome {
    let stream = stream();
    let buffer = DeviceBuffer::from_host(&stream, &Vec::from_iter(0..24_u16))?;
    let halves = buffer.view();
    let chunks = halves.slice(8..)?.cast::<u128>()?;
    let both = move |index: usize| (chunks[index] >> 112) as u32 * 100 + u32::from(halves[index]);
    assert_eq!(tabulate(&stream, 2, both)?, [1500, 2301]);
    let in_kernel = move |start: usize| {
        let pair = halves.slice(start..start + 2).and_then(View::cast::<u32>);
        pair.map_or(u32::MAX, |pair| pair[0])
    };
    assert_eq!(tabulate(&stream, 3, in_kernel)?, [1 << 16, u32::MAX, 3 << 16 | 2]);
    Ok(())
}

#[test]
fn a_view_may_have_no_bytes() -> Outcome {
    let stream = stream();
    let empty = DeviceBuffer::<u32>::zeroed(&stream, 0)?;
    let units = DeviceBuffer::from_host(&stream, &[(); 5])?;
    let full = DeviceBuffer::from_host(&stream, &[1_u32, 2])?;
    let views = [empty.view(), full.view().slice(2..)?, View::default(), full.view()];
    let units = units.view();
    let sums =
        tabulate(&stream, 4, move |index| total(views[index]) + units.iter().count() as u32)?;
    assert_eq!(sums, [5, 5, 5, 8]);
    Ok(())
}
