//! Autotuning: times several ways of doing some work, and remembers the fastest.

mod cache;
mod mode;
mod recording;
mod timing;

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::Location;
use std::sync::Mutex;

use self::cache::Entry;
use self::mode::Mode;
use self::recording::Recording;
use crate::error::Result;
use crate::streams::trial;
use crate::{CudaStream, DriverError, lock, warn};

/// The index of each choice that this process has made, by a hash of the call, the class and the device.
static CHOSEN: Mutex<BTreeMap<u64, usize>> = Mutex::new(BTreeMap::new());

/// Launches the fastest of a kernel's const-generic instances.
///
/// This is [`CudaStream::autotune`](crate::CudaStream::autotune) with each candidate as a constant, so
/// that it can be a generic argument. It takes the stream, the shape class, the constant with its
/// values, and the launch. For several arguments, make the constant a tuple and write `{ TILE.0 }`.
///
/// ```no_run
/// # use warplift_runtime::{CudaContext, CudaStream, Result, autotune};
/// # fn smooth<const RUN: usize>(_: &CudaStream, _: usize) -> Result { Ok(()) }
/// # let (stream, len) = (CudaContext::new(0)?.default_stream(), 1000_usize);
/// let run = autotune!(stream, len.next_power_of_two(), const RUN: usize in [4, 1, 16], |stream| {
///     smooth::<RUN>(stream, len)
/// })?;
/// println!("each thread took {run} elements");
/// # Result::<()>::Ok(())
/// ```
#[macro_export]
macro_rules! autotune {
    (
        $stream:expr, $class:expr, const $name:ident: $ty:tt in [$($value:expr),+ $(,)?],
        |$given:ident| $launch:expr $(,)?
    ) => {
        $stream.autotune($class, &[$($value),+], |$given, candidate: $ty| {
            $({
                const $name: $ty = $value;
                if candidate == $name {
                    return $launch;
                }
            })+
            ::core::unreachable!("a candidate equals itself")
        })
    };
}

/// How [`CudaStream::autotune`] came to a candidate.
enum Choice<E> {
    Settled(usize),
    /// A later call that is not captured may find a faster one.
    Provisional(usize),
    /// No candidate could be captured, and this is the first one's error.
    Unrecorded(E),
}

impl CudaStream {
    /// Does some work in the fastest of several ways, and gives the candidate that it used.
    ///
    /// `launch` queues the work for one candidate on the stream that it is given. The first call for each
    /// `class` times them all, which waits for the stream. Later calls use the winner at once, as do
    /// later runs on the same model of GPU. A class stands for the shapes that should share a winner,
    /// such as `len.next_power_of_two()`. For const generics, use [`autotune!`](crate::autotune!).
    ///
    /// ```no_run
    /// # use warplift_runtime::{CudaContext, CudaStream, LaunchConfig1D, Result};
    /// # fn accumulate(_: &CudaStream, _: LaunchConfig1D) -> Result { Ok(()) }
    /// # let (stream, len) = (CudaContext::new(0)?.default_stream(), 1000_u32);
    /// stream.autotune(len.next_power_of_two(), &[256, 128, 1024], |stream, threads| {
    ///     accumulate(stream, LaunchConfig1D::new(len.div_ceil(threads), threads, 0))
    /// })?;
    /// # Result::<()>::Ok(())
    /// ```
    ///
    /// # The work is done once
    ///
    /// Each candidate is [captured](crate::CudaContext::capture) and timed as a graph, with a cold cache.
    /// The buffers that it writes are put back after each run, so it may accumulate or work in place.
    /// What `unsafe` code writes through a raw pointer is not put back. `launch` itself is called up
    /// to twice for a candidate, so it should do nothing but queue work.
    ///
    /// A candidate for which `launch` fails, as it does if the device has too little shared memory, is
    /// passed over. If all fail, the error is the first's. A kernel's panic is returned as any other is.
    ///
    /// # When nothing is timed
    ///
    /// The first candidate that the device accepts is used, so list a good default first:
    ///
    /// - on the simulator;
    /// - in a capture, unless the choice is already known, so run the work once before capturing it;
    /// - with a warning, if the work can't be captured, prints, uses a mutable static, calls another
    ///   library, or writes more memory than there is room to copy.
    ///
    /// # Reproducible results
    ///
    /// Candidates may round floats differently, and timing may choose another winner on another day.
    ///
    /// | `WARPLIFT_AUTOTUNE` | Chooses |
    /// | --- | --- |
    /// | `on`, the default | The saved winner, or else by timing |
    /// | `cached` | The saved winner, or else the first candidate. Nothing is timed or saved |
    /// | `off` | The first candidate |
    /// | `pick:N` | Candidate `N`, from 0 and wrapping around, so that tests can try each one |
    ///
    /// Each winner is a small text file in `WARPLIFT_AUTOTUNE_DIR`, by default `~/.cache/warplift/autotune`
    /// or the same under `XDG_CACHE_HOME`. It holds for one model of GPU, driver version, call, class, list
    /// of candidates and code of their kernels. A file that can't be read or written costs only the timing.
    #[track_caller]
    pub fn autotune<C: Copy + Debug + Hash, E: From<DriverError> + Debug>(
        &self,
        class: impl Debug + Hash,
        candidates: &[C],
        mut launch: impl FnMut(&CudaStream, C) -> Result<(), E>,
    ) -> Result<C, E> {
        if candidates.is_empty() {
            return Err(DriverError::invalid("`autotune` needs at least one candidate").into());
        }
        let place = Location::caller();
        // The closure's name has the generic arguments of the function that it is in.
        let closure = std::any::type_name_of_val(&launch);
        let mut hasher = DefaultHasher::new();
        (place, closure, &class, candidates, self.context().ordinal()).hash(&mut hasher);
        let key = hasher.finish();
        let mut launch = |stream: &CudaStream, index: usize| launch(stream, candidates[index]);

        let known = lock(&CHOSEN).get(&key).copied().filter(|&index| index < candidates.len());
        if let Some(index) = known {
            let before = trial::admitted();
            match launch(self, index) {
                // The winner may not suit every shape of its class.
                Err(_) if trial::admitted() == before => {}
                outcome => return outcome.map(|()| candidates[index]),
            }
        }
        let mode = if known.is_some() { Mode::Pick(0) } else { Mode::current()? };
        let names = Vec::from_iter(candidates.iter().map(|candidate| format!("{candidate:?}")));
        let question = Question { place, closure, class: &class, candidates: &names };
        let (index, is_settled) = match choose(self, mode, &question, &mut launch)? {
            Choice::Settled(index) => (index, true),
            Choice::Provisional(index) => (index, false),
            Choice::Unrecorded(error) => {
                let index = mode.first(candidates.len());
                launch(self, index)?;
                question.warn_untimed(format_args!("its work can't be captured: {error:?}"));
                lock(&CHOSEN).entry(key).or_insert(index);
                return Ok(candidates[index]);
            }
        };
        if is_settled {
            lock(&CHOSEN).entry(key).or_insert(index);
        }
        launch(self, index).map(|()| candidates[index])
    }
}

/// One call, in words.
struct Question<'a> {
    place: &'a Location<'a>,
    closure: &'a str,
    class: &'a dyn Debug,
    candidates: &'a [String],
}

impl Question<'_> {
    fn warn_untimed(&self, why: impl std::fmt::Display) {
        let Self { place, class, .. } = self;
        warn(format_args!("the `autotune` at {place} timed nothing for {class:?}, as {why}"));
    }
}

/// Runs no candidate but to time it.
fn choose<E: From<DriverError>>(
    stream: &CudaStream,
    mode: Mode,
    question: &Question,
    launch: &mut dyn FnMut(&CudaStream, usize) -> Result<(), E>,
) -> Result<Choice<E>> {
    let session = &stream.queue.session;
    let wants_all = !matches!(mode, Mode::Pick(_)) && session.provider.capabilities.keeps_time;
    let count = question.candidates.len();
    let (mut accepted, mut refusal) = (Vec::new(), None);
    for index in (0..count).map(|nth| (mode.first(count) + nth) % count) {
        match Recording::new(stream, index, |stream| launch(stream, index)) {
            Ok(_) if !wants_all => return Ok(Choice::Settled(index)),
            Ok(recording) => accepted.push(recording),
            Err(error) => _ = refusal.get_or_insert(error),
        }
    }
    let first = match &accepted[..] {
        [] => return Ok(Choice::Unrecorded(refusal.expect("there is a candidate"))),
        [only] => return Ok(Choice::Settled(only.index)),
        [first, ..] => first.index,
    };
    let entry = Entry::new(&session.properties, question, &accepted);
    if let Some(saved) = accepted.iter().find(|recording| entry.names(recording.index)) {
        return Ok(Choice::Settled(saved.index));
    }
    if mode == Mode::Cached {
        return Ok(Choice::Settled(first));
    }
    // The work before it in the capture has not run, so its inputs may not be there yet.
    if stream.is_capturing() || stream.queue.is_in_raw_capture()? {
        return Ok(Choice::Provisional(first));
    }
    Ok(Choice::Settled(match timing::fastest(stream, &accepted)? {
        Ok(winner) => {
            entry.save(winner);
            winner
        }
        Err(why) => {
            question.warn_untimed(why);
            first
        }
    }))
}
