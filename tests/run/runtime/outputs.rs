//! Outputs as values: their misuses, a space of the user's own, and lazy launches and graphs.

use warplift::asynchronous::DeviceOperation;
use warplift::*;

use crate::harness::{Outcome, line, stream};

/// Thread `i` owns every `count`-th element from `i`.
enum Interleaved {}

// SAFETY: threads below `count` have different remainders, and each index is below the length.
unsafe impl SpaceLayout for Interleaved {
    type Data = (u16,);
    const EMPTY: (u16,) = (0,);
    type Index = usize;
    type Part<'s, T: 's> = Option<[&'s mut T; 2]>;

    fn owners(len: usize, (count,): (u16,)) -> Result<Owners, &'static str> {
        let owners = Owners::new::<PerThread>(&[count.into()]);
        if len == 2 * usize::from(count) { Ok(owners) } else { Err("it needs two for each thread") }
    }

    unsafe fn part<'s, T>(
        output: &'s mut DisjointSlice<'_, T, Self>,
        (count,): (u16,),
    ) -> Option<(usize, Self::Part<'s, T>)> {
        let (start, count) = (output.as_mut_ptr(), usize::from(count));
        let [first, ..] = PerThread::position(1).filter(|&[first, ..]| first < count)?;
        // SAFETY: both are this thread's, and the later one is in the slice.
        let pair = || [first, first + count].map(|index| unsafe { &mut *start.add(index) });
        Some((first, (first + count < output.len()).then(pair)))
    }
}

/// Only the first block's first thread owns anything.
enum Single {}

// SAFETY: one thread has position 0 in a launch of rank 0.
unsafe impl SpaceLayout for Single {
    type Data = ();
    const EMPTY: () = ();
    type Index = ();
    type Part<'s, T: 's> = &'s mut [T];

    fn owners(_: usize, (): ()) -> Result<Owners, &'static str> {
        Ok(Owners::new::<PerThread>(&[]))
    }

    unsafe fn part<'s, T>(
        output: &'s mut DisjointSlice<'_, T, Self>,
        (): (),
    ) -> Option<((), &'s mut [T])> {
        PerThread::position(0)?;
        // SAFETY: there is no other thread.
        Some(((), unsafe { std::slice::from_raw_parts_mut(output.as_mut_ptr(), output.len()) }))
    }
}

#[derive(Outputs)]
struct Columns<'a> {
    left: DisjointSlice<'a, u32>,
    right: DisjointSlice<'a, u32>,
}

const INDEXING_LINE: u32 = line!() + 13;

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn shifted_left(
        input: NdView<u32, 2>,
        by: usize,
        mut out: DisjointSlice<u32, Elements<2>>,
    ) {
        if let Some(([row, column], element)) = out.mine() {
            *element = input[[row, column + by]];
        }
    }

    #[kernel]
    pub fn carry_left(mut columns: Columns) {
        if let Some((_, own)) = columns.mine() {
            *own.left += *own.right;
            *own.right *= 10;
        }
    }

    #[kernel]
    pub fn swap_halves(mut out: DisjointSlice<u32, Interleaved>) {
        if let Some((_, Some([first, second]))) = out.mine() {
            std::mem::swap(first, second);
        }
    }

    #[kernel]
    #[launch_contract(domain = 1, block = (1, 1, 1))]
    pub fn reverse_alone(mut out: DisjointSlice<u32, Single>) {
        out.mine().into_iter().for_each(|((), all)| all.reverse());
    }

    #[kernel]
    pub fn reshape_in_kernel(out: DisjointSlice<u32>) {
        let rows = 1 + thread::index_1d().get();
        let _ = out.shaped([rows, 2 / rows]);
    }
}

#[test]
fn a_space_of_ones_own_is_launched_and_checked() -> Outcome {
    let stream = stream();
    let module = kernels::LoadedModule::new(stream.context())?;
    let mut data = DeviceBuffer::from_host(&stream, &[1, 2, 3, 4, 5, 6])?;
    module.swap_halves_checked(&stream, line(1, 4, 0), data.output().with_space((3,)))?;
    assert_eq!(data.to_host_vec(&stream)?, [4, 5, 6, 1, 2, 3]);
    let refused =
        module.swap_halves_checked(&stream, line(1, 4, 0), data.output().with_space((4,)));
    assert!(refused.unwrap_err().to_string().contains("it needs two for each thread"));

    module.reverse_alone_checked(&stream, line(1, 1, 0), &mut data)?;
    assert_eq!(data.to_host_vec(&stream)?, [3, 2, 1, 6, 5, 4]);
    let refused = module.reverse_alone_checked(&stream, line(2, 1, 0), &mut data);
    assert!(matches!(refused, Err(LaunchContractError::ShapeExceedsOutput { .. })));
    Ok(())
}

#[test]
fn lazy_launches_and_graphs_keep_their_outputs() -> Outcome {
    let ctx = CudaContext::new(0)?;
    let (stream, other) = (ctx.default_stream(), ctx.new_stream()?);
    let module = kernels::LoadedModule::new(&ctx)?;
    let mut left = DeviceBuffer::zeroed(&stream, 2)?;
    let mut right = DeviceBuffer::from_host(&stream, &[1, 2])?;
    let columns = Columns { left: left.output(), right: right.output() };
    module.carry_left_async_checked(line(1, 4, 0), columns)?.sync()?;
    let graph = ctx.capture(|stream| {
        module.carry_left_checked(
            stream,
            line(1, 4, 0),
            Columns { left: left.output(), right: right.output() },
        )
    })?;
    drop(right);
    graph.launch(&other)?;
    graph.launch(&stream)?;
    assert_eq!(left.to_host_vec(&other)?, [111, 222]);

    let input = NdBuffer::new(left, [1, 2])?;
    let owner = |len| Outcome::Ok((DeviceBuffer::zeroed(&stream, len)?, Shape::new([1, 2])?));
    let (out, _) = module
        .shifted_left_async_owned_checked(line(1, 4, 0), input.view(), 0, owner(2)?)?
        .sync()?;
    assert_eq!(out.to_host_vec(&stream)?, [111, 222]);
    let refused =
        module.shifted_left_async_owned_checked(line(1, 4, 0), input.view(), 0, owner(1)?);
    assert!(refused.err().unwrap().to_string().contains("past the end of its buffer"));
    Ok(())
}

#[test]
fn offsets_can_not_be_left_for_a_graph_to_upload() -> Outcome {
    let ctx = CudaContext::new(0)?;
    let mut offsets = None;
    let _ =
        ctx.capture(|stream| Offsets::from_host(stream, &[0, 1]).map(|made| offsets = Some(made)));
    assert!(offsets.is_none());
    Ok(())
}

#[test]
#[should_panic = "an output's elements are in device memory"]
fn an_output_is_not_for_the_host() {
    let mut buffer = DeviceBuffer::<u32>::zeroed(&stream(), 2).unwrap();
    buffer.output().mine();
}

#[test]
#[should_panic = "were read on the host"]
fn a_shaped_view_is_not_for_the_host() {
    let buffer = NdBuffer::<u32, 2>::zeroed(&stream(), [2, 2]).unwrap();
    buffer.view().get([0, 0]);
}

#[test]
fn each_axis_is_checked_at_the_users_line() -> Outcome {
    let stream = stream();
    let module = kernels::LoadedModule::new(stream.context())?;
    let input = NdBuffer::zeroed(&stream, [4, 3])?;
    let mut out = NdBuffer::zeroed(&stream, [1, 1])?;
    module.shifted_left_checked(&stream, line(1, 4, 0), input.view(), 3, out.output())?;
    let report = stream.synchronize().unwrap_err().to_string();
    assert!(report.contains("the len is 3 but the index is 3"), "{report}");
    assert!(report.contains(&format!("{}:{INDEXING_LINE}:", file!())), "{report}");
    Ok(())
}

#[test]
fn a_struct_of_uneven_outputs_panics() -> Outcome {
    let stream = stream();
    let module = kernels::LoadedModule::new(stream.context())?;
    let mut left = DeviceBuffer::zeroed(&stream, 2)?;
    let mut right = DeviceBuffer::zeroed(&stream, 3)?;
    module.carry_left_checked(
        &stream,
        line(1, 4, 0),
        Columns { left: left.output(), right: right.output() },
    )?;
    let report = stream.synchronize().unwrap_err().to_string();
    assert!(
        report.contains("only some of the struct's outputs") && report.contains(file!()),
        "{report}"
    );
    Ok(())
}

#[test]
fn threads_can_not_give_an_output_their_own_shapes() -> Outcome {
    let stream = stream();
    let module = kernels::LoadedModule::new(stream.context())?;
    module.reshape_in_kernel_checked(
        &stream,
        line(1, 2, 0),
        &mut DeviceBuffer::zeroed(&stream, 2)?,
    )?;
    let report = stream.synchronize().unwrap_err().to_string();
    assert!(report.contains("on the host, not in a kernel"), "{report}");
    Ok(())
}
