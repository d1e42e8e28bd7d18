//! Blackwell's cluster launch control, by which a cluster takes the work of one that has not started.
//!
//! These instructions pass `ptxas`, but have never been run, and the simulator does not have them.

use crate::Barrier;

ptx_table! {
    /// Asks to cancel a cluster that has not started. The answer's 16 bytes go to `response`, and
    /// count towards `mbar`; `multicast` sends them to every block of this cluster.
    ///
    /// # Safety
    /// Both must be in shared memory, with `response` aligned to 16. It must not be called again
    /// after an answer that nothing was cancelled.
    unsafe (response: *mut u8 => InShared, mbar: *mut Barrier => InShared) -> ()
        = Memory("clusterlaunchcontrol.try_cancel.async.shared::cta" .. "[$0], [$1];") [needs(Sm100)] {
        clc_try_cancel ".mbarrier::complete_tx::bytes.b128",
    }
    unsafe (response: *mut u8 => InShared, mbar: *mut Barrier => InShared) -> ()
        = Memory("clusterlaunchcontrol.try_cancel.async.shared::cta" .. "[$0], [$1];") [needs(Blackwell)] {
        clc_try_cancel_multicast ".mbarrier::complete_tx::bytes.multicast::cluster::all.b128",
    }
}

macro_rules! queries {
    ($($name:ident $doc:literal $query:literal;)*) => {ops! {$(
        #[doc = concat!($doc, " It needs sm_100.")]
        ///
        /// # Safety
        /// The two words must be an answer. Only one that cancelled a cluster has an index.
        pub unsafe fn $name(resp_lo: u64, resp_hi: u64) -> u32 = ptx(Volatile, concat!(
            "{ .reg .b128 answer; .reg .pred yes; mov.b128 answer, {$1, $2}; \
            clusterlaunchcontrol.query_cancel.", $query, " }"
        )).needs(Sm100).gives(OfOperands);
    )*}};
}

queries! {
    clc_query_is_canceled "1 if a cluster was cancelled, or else 0."
        "is_canceled.pred.b128 yes, answer; selp.u32 $0, 1, 0, yes;";
    clc_query_get_first_ctaid_x "The x index of the cancelled cluster's first block."
        "get_first_ctaid::x.b32.b128 $0, answer;";
    clc_query_get_first_ctaid_y "The y index of the cancelled cluster's first block."
        "get_first_ctaid::y.b32.b128 $0, answer;";
    clc_query_get_first_ctaid_z "The z index of the cancelled cluster's first block."
        "get_first_ctaid::z.b32.b128 $0, answer;";
}
