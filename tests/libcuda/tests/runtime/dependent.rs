//! The driver is asked for a dependent launch exactly where the image says that the code waits.
//!
//! `tick` has no wait, so it faults if it is launched as one.

use warplift_abi::descriptor::Contract;
use warplift_runtime::__private::{self, Kernel};
use warplift_runtime::*;

use crate::Backends;
use crate::fixture::{Gpu, ONE_THREAD, kernel};

fn listed_as_waiting() -> Gpu {
    Gpu::listed_as(|module| module.kernels.iter_mut().for_each(|own| own.dependent_launch = true))
}

fn faults(gpu: &Gpu, cooperative: bool, captured: bool) -> bool {
    let tick = Kernel { contract: Contract { cooperative, ..Contract::NONE }, ..kernel("tick") };
    // SAFETY: the kernel takes nothing, and a fault here hurts only a simulator.
    let launch =
        |to: &CudaStream| unsafe { __private::launch(&gpu.module, tick, to, ONE_THREAD, []) };
    match captured {
        true => gpu.context.capture(launch).unwrap().launch(&gpu.stream).unwrap(),
        false => launch(&gpu.stream).unwrap(),
    }
    gpu.stream.synchronize().is_err()
}

tests! {
    #[on(sim, cuda)]
    fn a_launch_is_dependent_unless_it_is_cooperative() {
        assert!(!faults(&Gpu::new(), false, false));
        let gpu = listed_as_waiting();
        assert!(!faults(&gpu, true, false));
        assert!(faults(&gpu, false, false));
    }

    #[on(sim, emulating("new"))]
    fn a_graph_keeps_it_dependent() {
        assert!(faults(&listed_as_waiting(), false, true));
    }

    #[on(cuda)]
    fn an_older_drivers_graph_has_an_ordinary_launch() {
        assert!(!faults(&listed_as_waiting(), false, true));
    }
}
