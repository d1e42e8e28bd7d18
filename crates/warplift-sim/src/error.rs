//! What went wrong, whose fault it is, and where it happened.

use std::fmt;

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// The kind of an [`Error`]. All but [`Unsupported`](Self::Unsupported) and
/// [`OutOfMemory`](Self::OutOfMemory) mean that the program is wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The simulator can't run this, though a GPU might.
    Unsupported,
    /// The device or the host has too little memory.
    OutOfMemory,
    /// The text is not PTX, or not PTX for this device.
    InvalidPtx,
    /// The module has no kernel or variable of that name.
    NotFound,
    /// The host passed a bad address, size or limit.
    InvalidValue,
    /// The grid, block, shared memory or parameters do not suit the kernel or the device.
    InvalidLaunch,
    /// A block's threads need more registers than a multiprocessor has.
    OutOfResources,
    /// The cluster does not suit the kernel, the grid or the device.
    InvalidCluster,
    /// A cooperative grid has more blocks than can be resident at once.
    GridTooLarge,
    /// A thread executed `trap`.
    Trap,
    /// A thread called `__assertfail`.
    AssertionFailed,
    /// An access out of bounds, after free, to read-only memory or in the wrong state space.
    IllegalAddress,
    /// An address that is not a multiple of the size of its access.
    MisalignedAddress,
    /// A call or jump to something that is no function or label, or with the wrong arguments.
    InvalidCall,
    /// Threads arrived at different barriers, or used one with bad operands.
    BarrierMisuse,
    /// A warp operation's mask does not match the lanes that execute it.
    InvalidWarpMask,
    /// A matrix instruction has bad metadata or operands, or its matrices changed while it ran.
    MatrixMisuse,
    /// The kernel used unwritten shared memory, or a value shuffled from an inactive lane.
    UndefinedValue,
    /// A thread's stack passed its limit.
    StackOverflow,
    /// No thread can ever finish.
    Deadlock,
}

/// The thread and instruction at which a launch failed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The launched kernel.
    pub kernel: String,
    /// The block's index in the grid.
    pub block: [u32; 3],
    /// The thread's index in the block.
    pub thread: [u32; 3],
    /// The function that holds the instruction.
    pub function: String,
    /// The instruction's line in the PTX, from 1.
    pub line: u32,
    /// The lines of the calls that led there, the latest first.
    pub(crate) callers: Vec<u32>,
}

impl Place {
    /// Its line of the PTX, and then those of its callers.
    pub(crate) fn lines(&self) -> Vec<u32> {
        [&[self.line], &self.callers[..]].concat()
    }
}

/// A failure of the simulator or of the program that it runs.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    place: Option<Place>,
    /// The lane at fault, until the scheduler turns it into a place.
    lane: Option<usize>,
    /// Other threads that are involved, each with a label.
    related: Vec<(String, Place)>,
    /// The length of the message before it describes them.
    headline: Option<usize>,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: fmt::Arguments<'_>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.to_string(),
            place: None,
            lane: None,
            related: Vec::new(),
            headline: None,
        }))
    }

    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where a running kernel failed.
    pub fn place(&self) -> Option<&Place> {
        self.0.place.as_ref()
    }

    /// The instructions involved. Each has a label, which is empty for the one at fault, and its
    /// PTX line followed by those of its callers.
    pub fn sites(&self) -> impl Iterator<Item = (&str, Vec<u32>)> {
        let related = self.related().iter().map(|(label, place)| (label.as_str(), place));
        let all = self.place().map(|place| ("", place)).into_iter().chain(related);
        all.map(|(label, place)| (label, place.lines()))
    }

    /// Adds the other threads involved, and `words` that describe them.
    pub(crate) fn involving(mut self, words: &str, related: Vec<(String, Place)>) -> Self {
        (self.0.headline, self.0.related) = (Some(self.0.message.len()), related);
        self.0.message += words;
        self
    }

    pub(crate) fn related(&self) -> &[(String, Place)] {
        &self.0.related
    }

    pub(crate) fn headline(&self) -> &str {
        &self.0.message[..self.0.headline.unwrap_or(self.0.message.len())]
    }

    pub(crate) fn lane(&self) -> Option<usize> {
        self.0.lane
    }

    pub(crate) fn in_lane(mut self, lane: usize) -> Self {
        self.0.lane = Some(lane);
        self
    }

    pub(crate) fn at(mut self, place: Place) -> Self {
        self.0.place = Some(place);
        self
    }

    pub(crate) fn on_line(mut self, line: u32) -> Self {
        self.0.message = format!("PTX line {line}: {}", self.0.message);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())?;
        if let Some(Place { kernel, block, thread, function, line, .. }) = self.place() {
            write!(f, " (kernel `{kernel}`, block {block:?}, thread {thread:?}, ")?;
            if function != kernel {
                write!(f, "in `{function}`, ")?;
            }
            write!(f, "PTX line {line})")?;
        }
        Ok(())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {}

/// Makes an [`Error`] from a kind and a format string.
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format_args!($($message)+))
    };
}

/// Returns an [`Error`] made from a kind and a format string.
macro_rules! bail {
    ($($error:tt)+) => {
        return Err($crate::error::error!($($error)+))
    };
}

/// The error for an instruction whose modifiers or operands don't go together.
pub(crate) fn bad_form() -> Error {
    error!(Unsupported, "that form of it is not known")
}

pub(crate) use {bail, error};
