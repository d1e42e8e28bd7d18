//! A `#[constant]` starts with its initialiser, and the host can change it between launches.

#![forbid(unsafe_code)]

use super::*;

pub type Table = ConstantMemory<[u32; 3]>;

#[cuda_module]
mod kernels {
    use super::*;

    #[constant]
    static WEIGHTS: Table = ConstantMemory::new([1, 2, 3]);

    #[constant]
    static BIAS: ConstantMemory<u32> = ConstantMemory::UNINIT;

    #[constant]
    static NEVER_READ: ConstantMemory<u8> = ConstantMemory::UNINIT;

    #[constant]
    pub static GAINS: ConstantMemory<[u32; 2]> = ConstantMemory::new([1, 2]);

    #[kernel]
    pub fn weigh(out: DisjointSlice<u32>) {
        fill(out, |i| WEIGHTS.get_ref()[i] + BIAS.get() + inner::BIAS.get());
    }

    pub mod inner {
        use super::*;

        #[constant]
        pub static BIAS: ConstantMemory<u32> = ConstantMemory::new(100);
    }
}

#[test]
fn setters_change_only_their_own_constant() -> Outcome {
    let stream = stream();
    let module = kernels::load(stream.context())?;
    let weigh = || -> Outcome<_> {
        let mut out = DeviceBuffer::zeroed(&stream, 3)?;
        module.weigh_checked(&stream, block(3), &mut out)?;
        Ok(out.to_host_vec(&stream)?)
    };
    assert_eq!(weigh()?, [101, 102, 103]);
    module.set_weights(&stream, &[7, 8, 9])?;
    module.set_never_read(&stream, &1)?;
    assert_eq!(weigh()?, [107, 108, 109]);
    module.set_bias_blocking(&10)?;
    assert_eq!(weigh()?, [117, 118, 119]);
    kernels::inner::LoadedModule::from_parent(&module)?.set_bias(&stream, &200)?;
    assert_eq!(weigh()?, [217, 218, 219]);
    Ok(())
}

#[test]
fn the_host_reads_what_was_last_set() -> Outcome {
    let stream = stream();
    let module = kernels::load(stream.context())?;
    let first = kernels::GAINS.get_ref();
    module.set_gains(&stream, &[3, 4])?;
    assert_eq!(kernels::GAINS.get(), [3, 4]);
    module.set_gains_blocking(&[5, 6])?;
    let third = kernels::GAINS.get_ref();
    module.set_gains(&stream, &[7, 8])?;
    // What a reference points to never changes.
    assert_eq!([*first, *third, kernels::GAINS.get()], [[1, 2], [5, 6], [7, 8]]);
    Ok(())
}
