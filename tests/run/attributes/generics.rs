//! Each instance of a generic kernel is its own entry, under a name that the host can ask for.

use std::ops::Mul;

use super::*;

pub trait Policy {
    const THREADS: u32;
    const STEP: u32;
}

pub struct Narrow;

impl Policy for Narrow {
    const THREADS: u32 = 16;
    const STEP: u32 = 2;
}

#[cuda_module]
mod kernels {
    use super::*;

    #[kernel]
    pub fn map<'a, T, U, F>(input: &'a [T], f: F, out: DisjointSlice<'a, U>)
    where
        T: Copy,
        F: Fn(T) -> U + Copy,
    {
        fill(out, |i| f(input[i]));
    }

    const FACTOR: usize = 2;

    #[device]
    fn times<const N: usize>(x: usize) -> usize {
        let mut product = 0;
        #[unroll(FACTOR)]
        for _ in 0..N {
            product += x;
        }
        product
    }

    #[kernel]
    pub fn multiples<const N: usize>(out: DisjointSlice<usize>) {
        fill(out, times::<N>);
    }

    #[kernel(f32, i64)]
    pub fn squares<T: Copy + Mul<Output = T>>(input: &[T], out: DisjointSlice<T>) {
        fill(out, |i| input[i] * input[i]);
    }

    #[launch_bounds(P::THREADS * 2)]
    #[kernel]
    pub fn tuned<P: Policy>(iterations: u32, out: DisjointSlice<u32>) {
        let mut sum = 0;
        #[unroll(P::STEP)]
        for i in 0..iterations {
            sum += i * P::STEP;
        }
        fill(out, |_| sum);
    }

    #[kernel]
    pub fn any_space<S: warplift::SpaceLayout>(
        seen: DisjointSlice<u8, S>,
        out: DisjointSlice<usize>,
    ) {
        fill(out, |_| seen.len());
    }

    #[kernel]
    pub fn never_launched_generic<T>() {}
}

#[test]
fn closures_that_look_alike_are_distinct_instances() -> Outcome {
    let stream = stream();
    let module = kernels::load(stream.context())?;
    let input = DeviceBuffer::from_host(&stream, &[1u8, 2, 3])?;
    let mut out = DeviceBuffer::<u32>::zeroed(&stream, 3)?;
    let scale = 10u32;
    let table = [5u16, 6, 7, 8];
    module.map_checked(&stream, block(4), &input, move |x| u32::from(x) * scale, &mut out)?;
    assert_eq!(out.to_host_vec(&stream)?, [10, 20, 30]);
    module.map_checked(&stream, block(4), &input, move |x| u32::from(x) + scale, &mut out)?;
    assert_eq!(out.to_host_vec(&stream)?, [11, 12, 13]);
    module.map_checked(&stream, block(4), &input, move |x| table[x as usize].into(), &mut out)?;
    assert_eq!(out.to_host_vec(&stream)?, [6, 7, 8]);
    module.map_checked(&stream, block(4), &input, u32::from, &mut out)?;
    assert_eq!(out.to_host_vec(&stream)?, [1, 2, 3]);
    Ok(())
}

#[test]
fn const_arguments_give_distinct_results_and_names() -> Outcome {
    let stream = stream();
    let module = kernels::load(stream.context())?;
    let mut out = DeviceBuffer::zeroed(&stream, 3)?;
    module.multiples_checked::<4>(&stream, block(3), &mut out)?;
    assert_eq!(out.to_host_vec(&stream)?, [0, 4, 8]);
    module.multiples_checked::<8>(&stream, block(3), &mut out)?;
    assert_eq!(out.to_host_vec(&stream)?, [0, 8, 16]);

    let names = [kernels::multiples_ptx_name::<4>(), kernels::multiples_ptx_name::<8>()];
    assert_ne!(names[0], names[1]);
    for name in names {
        let hash = name.strip_prefix("multiples_TID_").ok_or(name)?;
        assert!(hash.len() == 32 && hash.chars().all(|digit| digit.is_ascii_hexdigit()), "{name}");
    }
    Ok(())
}

#[test]
fn asking_for_a_name_makes_the_instance_exist() -> Outcome {
    let module = kernels::load(stream().context())?;
    let name = kernels::never_launched_generic_ptx_name::<[&str; 2]>();
    assert!(name.starts_with("never_launched_generic_TID_"), "{name}");
    module.as_cuda_module().load_function(name)?;
    Ok(())
}

#[test]
fn listed_instances_exist_under_plain_names() -> Outcome {
    let stream = stream();
    let module = kernels::load(stream.context())?;
    module.as_cuda_module().load_function("squares_i64")?;
    assert_eq!(kernels::squares_ptx_name::<f32>(), "squares_f32");
    let input = DeviceBuffer::from_host(&stream, &[1.5f32, -3.0])?;
    let mut out = DeviceBuffer::zeroed(&stream, 2)?;
    module.squares_checked(&stream, block(2), &input, &mut out)?;
    assert_eq!(out.to_host_vec(&stream)?, [2.25, 9.0]);
    Ok(())
}

#[test]
fn bounds_and_unrolling_follow_a_policy() -> Outcome {
    let stream = stream();
    let module = kernels::load(stream.context())?;
    let mut out = DeviceBuffer::zeroed(&stream, 1)?;
    module.tuned_checked::<Narrow>(&stream, block(32), 5, &mut out)?;
    assert_eq!(out.to_host_vec(&stream)?, [20]);
    let refused = module.tuned_checked::<Narrow>(&stream, block(33), 5, &mut out);
    assert!(matches!(
        refused,
        Err(LaunchContractError::FunctionThreadsPerBlockExceeded { max: 32, .. })
    ));
    Ok(())
}

#[test]
fn a_generic_space_chooses_whether_a_width_is_passed() -> Outcome {
    let stream = stream();
    let module = kernels::load(stream.context())?;
    let mut five = DeviceBuffer::zeroed(&stream, 5)?;
    let mut six = DeviceBuffer::zeroed(&stream, 6)?;
    let mut out = DeviceBuffer::zeroed(&stream, 1)?;
    module.any_space_checked::<Index1D>(&stream, block(1), &mut five, &mut out)?;
    assert_eq!(out.to_host_vec(&stream)?, [5]);
    module.any_space_checked::<BlockRows>(
        &stream,
        block(1),
        RowWidth::new(&mut six, 2),
        &mut out,
    )?;
    assert_eq!(out.to_host_vec(&stream)?, [6]);
    Ok(())
}
