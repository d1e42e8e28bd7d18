//! The calls of NCCL that the examples make, between threads or between processes.
//!
//! Everything is a message from one rank to another, and a message is a temporary file. Like a
//! kernel, a send or a receive is queued, and runs only when something waits for its stream.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};
use std::{env, fs, process, thread};

use crate::state::{Handle, enter, new_handle};
use crate::stream::Position;

const FLOAT32: u32 = 7;
const FLOAT64: u32 = 8;
const SUM: u32 = 0;

/// A rank that waits longer than this would wait for ever.
const PATIENCE: Duration = Duration::from_secs(120);

/// A name for the ranks' files, padded with zeros.
#[repr(C)]
struct UniqueId([u8; 128]);

struct Communicator {
    name: String,
    rank: usize,
    peers: Vec<Peer>,
}

#[derive(Clone, Default)]
struct Peer {
    is_in_this_process: bool,
    sent: usize,
    received: usize,
}

/// The file of a message.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Message(PathBuf);

/// Where each send to a rank of this process is queued, until that rank queues its receive.
static QUEUED: Mutex<BTreeMap<Message, Position>> = Mutex::new(BTreeMap::new());

/// Makes one message of two.
type Merge = fn(Vec<u8>, Vec<u8>) -> Vec<u8>;

/// Sends, and then receives.
type Group = [Vec<Box<dyn FnOnce() -> u32>>; 2];

thread_local! {
    static GROUP: RefCell<Option<Group>> = const { RefCell::new(None) };
}

fn poll<T>(mut ready: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = ready() {
            return value;
        }
        assert!(start.elapsed() < PATIENCE, "a rank waits for a message that no rank sends");
        thread::sleep(Duration::from_micros(500));
    }
}

impl Message {
    fn post(&self, bytes: &[u8]) {
        let partial = self.0.with_added_extension("partial");
        fs::write(&partial, bytes).and_then(|()| fs::rename(partial, &self.0)).expect("a file");
    }

    fn take(&self) -> Vec<u8> {
        let bytes = poll(|| fs::read(&self.0).ok());
        fs::remove_file(&self.0).expect("only its receiver removes it");
        bytes
    }
}

impl Communicator {
    fn message(&self, from: usize, to: usize, number: usize) -> Message {
        Message(env::temp_dir().join(format!("{}-{from}-{to}-{number}", self.name)))
    }

    fn next_to(&mut self, peer: usize) -> Message {
        self.peers[peer].sent += 1;
        self.message(self.rank, peer, self.peers[peer].sent)
    }

    fn next_from(&mut self, peer: usize) -> Message {
        self.peers[peer].received += 1;
        self.message(peer, self.rank, self.peers[peer].received)
    }

    /// Gives the call that queues a send.
    fn send(
        &mut self,
        peer: usize,
        address: u64,
        size: usize,
        stream: Handle,
    ) -> impl Call + use<> {
        let (message, is_near) = (self.next_to(peer), self.peers[peer].is_in_this_process);
        move || {
            enter("ncclSend", |state| {
                let posted = message.clone();
                state.enqueue(stream, move |device| {
                    let mut bytes = vec![0; size];
                    device.read(address, &mut bytes).map(|()| posted.post(&bytes))
                })?;
                let position = state.end(stream)?;
                QUEUED.lock().unwrap().extend(is_near.then_some((message, position)));
                Ok(())
            })
        }
    }

    /// Gives the call that queues a receive from each of `peers`, and writes what `merge` makes of them.
    fn receive(
        &mut self,
        peers: &[usize],
        (address, size): (u64, usize),
        stream: Handle,
        merge: Merge,
    ) -> impl Call + use<> {
        let next = |&peer: &usize| (self.next_from(peer), self.peers[peer].is_in_this_process);
        let messages = Vec::from_iter(peers.iter().map(next));
        move || {
            // A process runs one stream at a time, so this one has to run the sender's first.
            let near = messages.iter().filter(|(_, is_near)| *is_near);
            let queued =
                |(message, _): &(Message, bool)| poll(|| QUEUED.lock().unwrap().remove(message));
            let sends = Vec::from_iter(near.map(queued));
            enter("ncclRecv", |state| {
                sends.into_iter().try_for_each(|position| state.wait(stream, position))?;
                state.enqueue(stream, move |device| {
                    let parts = messages.iter().map(|(message, _)| message.take());
                    let parts = parts.inspect(|part| assert_eq!(part.len(), size, "sizes differ"));
                    device.write(address, &parts.reduce(merge).expect("there is a peer"))
                })
            })
        }
    }
}

/// A call of the driver that is yet to be made.
trait Call: FnOnce() -> u32 + 'static {}

impl<F: FnOnce() -> u32 + 'static> Call for F {}

/// The size of an element, and the sum of two arrays of them.
fn element(ty: u32) -> (usize, Merge) {
    macro_rules! of {
        ($float:ty) => {
            (size_of::<$float>(), |a, b| {
                let pairs = a.as_chunks().0.iter().zip(b.as_chunks().0);
                let sum = |(&a, &b)| <$float>::from_ne_bytes(a) + <$float>::from_ne_bytes(b);
                pairs.map(sum).flat_map(<$float>::to_ne_bytes).collect()
            })
        };
    }
    match ty {
        FLOAT32 => of!(f32),
        FLOAT64 => of!(f64),
        _ => panic!("only floats are modelled"),
    }
}

/// Outside a group, a send may wait for its receive, and this library can't tell when it would.
fn defer(stage: usize, call: impl Call) -> u32 {
    GROUP.with_borrow_mut(|group| {
        group.as_mut().expect("only groups are modelled")[stage].push(Box::new(call));
    });
    0
}

#[unsafe(no_mangle)]
extern "C" fn ncclGetUniqueId(id: &mut std::mem::MaybeUninit<UniqueId>) -> u32 {
    let now = SystemTime::UNIX_EPOCH.elapsed().expect("a clock").as_nanos();
    let name = format!("nccl-{}-{}-{now}", process::id(), new_handle());
    id.write(UniqueId([0; 128])).0[..name.len()].copy_from_slice(name.as_bytes());
    0
}

/// As NCCL's, it returns once every rank has made the call, and refuses two ranks on one device.
#[unsafe(no_mangle)]
extern "C" fn ncclCommInitRank(
    out: &mut std::mem::MaybeUninit<Box<Communicator>>,
    ranks: u32,
    id: UniqueId,
    rank: u32,
) -> u32 {
    let name = String::from_utf8_lossy(&id.0).trim_end_matches('\0').to_owned();
    let (rank, ranks) = (rank as usize, ranks as usize);
    let mut comm = Communicator { name, rank, peers: vec![Peer::default(); ranks] };
    let mut device = 0;
    let code = enter("ncclCommInitRank", |state| state.current().map(|own| device = own as u8));
    let greeting = [&[device][..], &process::id().to_ne_bytes()].concat();
    (0..ranks).for_each(|peer| comm.next_to(peer).post(&greeting));
    for peer in 0..ranks {
        let theirs = comm.next_from(peer).take();
        assert!(peer == rank || theirs[0] != device, "two ranks have one device");
        comm.peers[peer].is_in_this_process = theirs[1..] == greeting[1..];
    }
    out.write(Box::new(comm));
    code
}

#[unsafe(no_mangle)]
extern "C" fn ncclCommAbort(_: Box<Communicator>) -> u32 {
    0
}

#[unsafe(no_mangle)]
extern "C" fn ncclGroupStart() -> u32 {
    assert!(GROUP.replace(Some(Group::default())).is_none(), "nested groups are not modelled");
    0
}

#[unsafe(no_mangle)]
extern "C" fn ncclGroupEnd() -> u32 {
    let calls = GROUP.take().expect("no group was started").into_iter().flatten();
    calls.map(|call| call()).find(|&code| code != 0).unwrap_or(0)
}

#[rustfmt::skip]
#[unsafe(no_mangle)]
extern "C" fn ncclSend(
    from: u64, len: usize, ty: u32, peer: u32, comm: &mut Communicator, stream: Handle,
) -> u32 {
    defer(0, comm.send(peer as usize, from, len * element(ty).0, stream))
}

#[rustfmt::skip]
#[unsafe(no_mangle)]
extern "C" fn ncclRecv(
    to: u64, len: usize, ty: u32, peer: u32, comm: &mut Communicator, stream: Handle,
) -> u32 {
    let (size, sum) = element(ty);
    defer(1, comm.receive(&[peer as usize], (to, len * size), stream, sum))
}

/// Every rank adds in the order of the ranks, so all get the same bits, as they do from NCCL.
#[rustfmt::skip]
#[unsafe(no_mangle)]
extern "C" fn ncclAllReduce(
    from: u64, to: u64, len: usize, ty: u32, operation: u32, comm: &mut Communicator, stream: Handle,
) -> u32 {
    assert!(operation == SUM && GROUP.with_borrow(Option::is_none), "not modelled");
    let ((size, sum), peers) = (element(ty), Vec::from_iter(0..comm.peers.len()));
    let mut codes = peers.iter().map(|&peer| comm.send(peer, from, len * size, stream)());
    let failed = codes.find(|&code| code != 0);
    failed.unwrap_or_else(|| comm.receive(&peers, (to, len * size), stream, sum)())
}
