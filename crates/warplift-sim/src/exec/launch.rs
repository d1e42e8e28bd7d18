//! One launch: handing its clusters of blocks to host threads, and ending it.
//!
//! The calling thread starts alone, so a small launch wakes no other. A thread runs one cluster at a
//! time, and takes on more only while those that it holds wait.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, LazyLock, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use super::Slot;
use super::access::Cache;
use super::block::BlockState;
use super::cluster::Cluster;
use super::observe::Observation;
use super::warp::Warp;
use crate::error::Result;
use crate::kernel::KernelState;
use crate::memory::Origin;
use crate::shape::volume;
use crate::{Error, ErrorKind, Place, Shape, lock};

/// How long a launch runs before it uses other cores.
const SINGLE_THREAD_TIME: Duration = Duration::from_micros(100);
/// How long blocks before a failed one may run on. The first failing block is the one reported.
const DRAIN_TIME: Duration = Duration::from_millis(100);
/// Rounds of polling before more blocks become resident: if memory is unchanged, and if it changes.
const QUIET_ROUNDS: u32 = 32;
const BUSY_ROUNDS: u32 = 4096;
/// A grid's workspace: a word for its size, and then one for the barrier.
const WORKSPACE_BYTES: u64 = 8;

/// How many of the calls that led to a fault are kept.
const REPORTED_CALLS: usize = 16;

/// A thread for each core but the caller's.
static HELPERS: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let helpers = std::thread::available_parallelism().ok()?.get() - 1;
    let builder = ThreadPoolBuilder::new().thread_name(|index| format!("warplift-sim-{index}"));
    (helpers > 0).then(|| builder.num_threads(helpers).build().ok())?
});

pub(crate) struct Launch {
    pub kernel: Arc<KernelState>,
    pub id: u64,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// A cluster in blocks, and the grid in clusters.
    pub cluster: [u32; 3],
    pub clusters: [u32; 3],
    /// Whether the launch or the kernel asked for clusters.
    pub has_clusters: bool,
    pub is_dependent: bool,
    /// Where a cooperative launch keeps its grid's barrier, and otherwise 0.
    pub workspace: u64,
    pub warps: u32,
    /// Static and dynamic together, with any gaps that the sanitizer leaves.
    pub shared_bytes: u32,
    /// What each block's shared memory starts as.
    pub(super) fresh_shared: OnceLock<Vec<Slot>>,
    /// Whether the use of an undefined value ends it.
    pub checks_uses: bool,
    pub parameters: Vec<Slot>,
    pub parameter_bytes: u64,
    pub stack_limit: u64,
    pub(super) observation: Option<Observation>,
    /// This and the other counts are of clusters.
    total: u64,
    max_resident: u64,
    started: AtomicU64,
    finished: AtomicU64,
    /// The number of the cluster in `Outcome::failure`, to read with no lock.
    failed: AtomicU64,
    outcome: Mutex<Outcome>,
    helper_left: Condvar,
}

#[derive(Default)]
struct Outcome {
    helpers: usize,
    failure: Option<(Error, Instant)>,
}

/// Runs a launch whose shape and arguments have been checked.
pub(crate) fn run(
    kernel: Arc<KernelState>,
    shape: &Shape,
    cluster: [u32; 3],
    arguments: Vec<u8>,
) -> Result<()> {
    let &Shape { grid, block, dynamic_shared_bytes: dynamic_shared, .. } = shape;
    let mut parameters = vec![Slot::JUNK; arguments.len().div_ceil(Slot::SIZE)];
    Slot::bytes_mut(&mut parameters)[..arguments.len()].copy_from_slice(&arguments);
    let device = &kernel.program.device;
    let threads = block.iter().product();
    let shared_bytes = kernel.static_shared + dynamic_shared;
    let resident = device.properties().resident_blocks(threads, shared_bytes).max(1);
    let resident = u64::from(resident) * u64::from(device.properties().multiprocessors);
    let clusters = [0, 1, 2].map(|axis| grid[axis] / cluster[axis]);
    let workspace = match shape.cooperative {
        true => device.0.memory.allocate(WORKSPACE_BYTES, Origin::Buffer, u64::MAX, 0)?,
        false => 0,
    };
    let observation = device.journal().map(|journal| {
        Observation::new(journal.tool, volume(clusters), volume(cluster), shape.cooperative)
    });
    let launch = Arc::new(Launch {
        id: device.0.launches.fetch_add(1, Relaxed) + 1,
        grid,
        block,
        cluster,
        clusters,
        has_clusters: shape.cluster.or(kernel.declaration().required_cluster).is_some(),
        is_dependent: shape.dependent,
        workspace,
        warps: threads.div_ceil(32),
        shared_bytes: shared_bytes + kernel.shared_gaps,
        fresh_shared: OnceLock::new(),
        checks_uses: observation.is_none() && device.0.checks_uses.load(Relaxed),
        parameters,
        parameter_bytes: arguments.len() as u64,
        stack_limit: device.stack_limit(),
        total: observation.as_ref().map_or(volume(clusters), |run| run.running),
        observation,
        max_resident: (resident / volume(cluster)).max(1),
        started: AtomicU64::new(0),
        finished: AtomicU64::new(0),
        failed: AtomicU64::new(u64::MAX),
        outcome: Mutex::default(),
        helper_left: Condvar::new(),
        kernel,
    });
    launch.work(Some(Instant::now()));
    let outcome =
        launch.helper_left.wait_while(lock(&launch.outcome), |outcome| outcome.helpers > 0);
    let failure = outcome.unwrap_or_else(PoisonError::into_inner).failure.take();
    if let Some(observation) = &launch.observation {
        observation.finish(&launch)?;
    }
    if shape.cooperative {
        launch.kernel.program.device.free(workspace)?;
    }
    failure.map_or(Ok(()), |(error, _)| Err(error))
}

impl Launch {
    pub fn cluster_size(&self) -> u32 {
        self.cluster.iter().product()
    }

    fn has_failed(&self) -> bool {
        self.failed.load(Relaxed) != u64::MAX
    }

    fn fail(&self, number: u64, error: Error) {
        let mut outcome = lock(&self.outcome);
        if number < self.failed.fetch_min(number, Relaxed) {
            let since = outcome.failure.as_ref().map_or_else(Instant::now, |&(_, since)| since);
            outcome.failure = Some((error, since));
        }
    }

    /// Takes the next cluster, if there is one and the GPU would have room for it.
    fn claim(&self) -> Option<u64> {
        let end = self.total.min(self.finished.load(Relaxed) + self.max_resident);
        let next = |started| (started < end && !self.has_failed()).then_some(started + 1);
        let nth = self.started.fetch_update(Relaxed, Relaxed, next).ok()?;
        Some(self.observation.as_ref().map_or(nth, |run| run.cluster(nth, self.max_resident)))
    }

    fn call_helpers(self: &Arc<Self>) {
        let unstarted = (self.total - self.started.load(Relaxed)) as usize;
        let wanted = unstarted.min(self.kernel.program.device.0.host_threads.load(Relaxed) - 1);
        let Some(pool) = (wanted > 0).then(|| HELPERS.as_ref()).flatten() else { return };
        for _ in 0..wanted.min(pool.current_num_threads()) {
            // A helper that is busy elsewhere until the launch is over then has nothing to do.
            let launch = Arc::downgrade(self);
            pool.spawn(move || {
                let Some(launch) = launch.upgrade() else { return };
                lock(&launch.outcome).helpers += 1;
                launch.work(None);
                lock(&launch.outcome).helpers -= 1;
                launch.helper_left.notify_one();
            });
        }
    }

    /// Runs clusters until none is left. The calling thread passes the time at which it began.
    fn work(self: &Arc<Self>, mut solo_since: Option<Instant>) {
        let mut worker = Worker::default();
        let mut at_once = 1;
        if let Some(observation) = &self.observation {
            observation.attach(self, &mut worker.cache);
            solo_since = solo_since.filter(|_| !self.is_sanitized());
            at_once += observation.random_bits(u64::MAX >> 1) as usize % 4;
        }
        self.kernel.program.device.0.progress.as_worker(|| {
            while !worker.resident.is_empty() || worker.admit(self, at_once) {
                worker.run_round(self);
                if let Some(observation) = &self.observation {
                    observation.show_progress(self, self.finished.load(Relaxed));
                }
                if solo_since.take_if(|since| since.elapsed() > SINGLE_THREAD_TIME).is_some() {
                    self.call_helpers();
                }
            }
        });
        if let Some(observation) = &self.observation {
            let failure = lock(&self.outcome).failure.clone().map(|(error, _)| error);
            observation.collect(self, &mut worker.cache, failure.as_ref());
        }
    }

    /// Names a thread and the instruction at op `pc` of a frame.
    pub(super) fn place(
        &self,
        block: &BlockState,
        warp: &Warp,
        lane: usize,
        frame: u32,
        pc: u32,
    ) -> Place {
        let program = &self.kernel.program;
        let running = &warp.stack.frames[frame as usize];
        let function = &program.functions[running.function].declaration;
        match running.caller {
            Some((caller, after)) if function.body.is_none() => {
                self.place(block, warp, lane, caller, after - 1)
            }
            _ => Place {
                kernel: self.kernel.declaration().name.clone(),
                block: block.index,
                thread: warp.thread_of(lane),
                function: function.name.clone(),
                line: program.code(running.function).map_or(0, |code| code.ops[pc as usize].line),
                callers: std::iter::successors(running.caller, |&(frame, _)| {
                    warp.stack.frames[frame as usize].caller
                })
                .take(REPORTED_CALLS)
                .filter_map(|(frame, after)| {
                    let code = program.code(warp.stack.frames[frame as usize].function).ok()?;
                    Some(code.ops[after as usize - 1].line)
                })
                .collect(),
            },
        }
    }
}

/// One host thread's share of a launch.
#[derive(Default)]
struct Worker {
    /// In the order of their numbers.
    resident: Vec<Cluster>,
    spare: Vec<Cluster>,
    cache: Cache,
    quiet_rounds: u32,
    busy_rounds: u32,
}

impl Worker {
    /// Starts up to `count` more clusters, and says whether there were any.
    fn admit(&mut self, launch: &Launch, count: usize) -> bool {
        (self.quiet_rounds, self.busy_rounds) = (0, 0);
        let before = self.resident.len();
        for number in std::iter::from_fn(|| launch.claim()).take(count) {
            let mut cluster =
                self.spare.pop().unwrap_or_else(|| Cluster::new(launch, self.resident.len()));
            match cluster.start(launch, number, &mut self.cache) {
                Ok(()) => self.resident.push(cluster),
                Err(error) => launch.fail(number, error),
            }
        }
        self.resident.len() > before
    }

    fn run_round(&mut self, launch: &Launch) {
        let progress = &launch.kernel.program.device.0.progress;
        let epoch = progress.epoch();
        let (mut all_polled, mut changed) = (true, false);
        let ended = self.resident.extract_if(.., |cluster| {
            if cluster.number > launch.failed.load(Relaxed) {
                return true;
            }
            match cluster.run_round(launch, &mut self.cache, epoch) {
                Ok(activity) => {
                    all_polled &= activity.polled;
                    changed |= activity.changed;
                    cluster.is_finished()
                }
                Err(error) => {
                    launch.fail(cluster.number, error);
                    true
                }
            }
        });
        let before = self.spare.len();
        self.spare.extend(ended);
        if changed {
            progress.advance();
        }
        if self.spare.len() > before {
            launch.finished.fetch_add((self.spare.len() - before) as u64, Relaxed);
            (self.quiet_rounds, self.busy_rounds) = (0, 0);
        } else if launch.has_failed() {
            let late = lock(&launch.outcome)
                .failure
                .as_ref()
                .is_none_or(|(_, at)| at.elapsed() > DRAIN_TIME);
            if late || self.is_stuck() {
                self.resident.clear();
            }
        } else if self.is_stuck() {
            if !self.admit(launch, self.resident.len()) {
                self.wait(launch, epoch);
            }
        } else if all_polled {
            self.quiet_rounds = if progress.epoch() == epoch { self.quiet_rounds + 1 } else { 0 };
            self.busy_rounds += 1;
            if self.quiet_rounds == QUIET_ROUNDS || self.busy_rounds == BUSY_ROUNDS {
                self.admit(launch, self.resident.len());
                std::thread::yield_now();
            }
        }
    }

    fn is_stuck(&self) -> bool {
        self.resident.iter().all(|cluster| cluster.spin.is_stuck())
    }

    /// Waits for another thread to change memory, or reports that none can.
    fn wait(&mut self, launch: &Launch, epoch: u64) {
        let may_progress =
            launch.kernel.program.device.0.progress.wait(epoch, || launch.has_failed());
        // When one thread finds a deadlock all report theirs, so that the first block is named.
        let found = |(error, _): &(Error, _)| error.kind() == ErrorKind::Deadlock;
        if may_progress && !lock(&launch.outcome).failure.as_ref().is_some_and(found) {
            return;
        }
        let mut cause = "threads spin on memory that nothing can change".to_owned();
        if launch.started.load(Relaxed) < launch.total {
            let size = u64::from(launch.cluster_size());
            let (resident, blocks) = (launch.max_resident * size, launch.total * size);
            cause +=
                &format!(", as only {resident} of the {blocks} blocks can be resident at once");
        }
        if let Some(cluster) = self.resident.drain(..).next() {
            launch.fail(cluster.number, cluster.deadlock(launch, &cause));
        }
    }
}
