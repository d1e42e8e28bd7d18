//! The functions that the driver gives to kernels: `vprintf`, `malloc`, `free` and `__assertfail`.

use super::printf;
use super::transfer::{self, load_span, store_span};
use crate::decode::Decoder;
use crate::error::{Result, bail, error};
use crate::exec::{Access, Class, Cx, Kind, per_lane};
use crate::memory::{JUNK, Origin};
use crate::syntax::Space;

/// Serves one lane's call, given its arguments.
type Service = fn(&mut Cx<'_>, usize, &[u64]) -> Result<u64>;

/// Each service's name, the sizes of its parameters, and the size of its result.
const SERVICES: [(&str, &[u64], Option<u64>, Service); 4] = [
    ("vprintf", &[8, 8], Some(4), print),
    ("malloc", &[8], Some(8), allocate),
    ("free", &[8], None, free),
    ("__assertfail", &[8, 8, 4, 8, 8], None, assertion_failed),
];

/// Emits the body of a function that the module declares and does not define.
pub(crate) fn external(d: &mut Decoder<'_>) {
    let (name, arguments, result) = (&d.function.name, d.code.arguments.clone(), d.code.result);
    let found = SERVICES.iter().find(|&&(service, sizes, returned, _)| {
        let same = arguments.iter().map(|span| span.size).eq(sizes.iter().copied());
        service == name && same && result.map(|span| span.size) == returned
    });
    let Some(&(.., service)) = found else {
        return d.fail(error!(
            Unsupported,
            "`{name}` is not defined by the module, or by the simulator"
        ));
    };
    let mut sources = Vec::new();
    for span in arguments {
        sources.push(d.temporary(Class::Long));
        load_span(d, sources[sources.len() - 1], span);
    }
    let run = per_lane(move |cx, args, lane| {
        let arguments: Vec<_> = args[1..].iter().map(|&reg| cx.get(reg, lane)).collect();
        let value = service(cx, lane, &arguments)?;
        cx.set(args[0], lane, value);
        Ok(())
    });
    let value = match d.result_registers.first() {
        Some(&(register, _)) => register,
        None => d.temporary(Class::Long),
    };
    d.emit(Kind::Effect, run, &[value], &sources);
    result.inspect(|&span| store_span(d, value, span));
}

/// One thread's view of generic memory.
pub(super) struct Reader<'c, 'a>(&'c mut Cx<'a>, usize);

impl Reader<'_, '_> {
    pub fn integer(&mut self, address: u64, size: u32) -> Result<u64> {
        let pointer = self.0.locate(&Access::read(Space::Generic, size.into()), address, self.1)?;
        // SAFETY: `locate` has just checked it.
        Ok(unsafe { transfer::read(pointer, size) })
    }

    /// Bytes up to a zero, or up to `limit`.
    pub fn string(&mut self, address: u64, limit: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while bytes.len() < limit
            && let byte @ 1.. = self.integer(address.wrapping_add(bytes.len() as u64), 1)? as u8
        {
            bytes.push(byte);
        }
        Ok(bytes)
    }
}

fn print(cx: &mut Cx<'_>, lane: usize, arguments: &[u64]) -> Result<u64> {
    if arguments[0] == 0 {
        return Ok(u64::MAX);
    }
    let (text, count) = printf::format(&mut Reader(cx, lane), arguments[0], arguments[1])?;
    (cx.launch.kernel.program.device.0.printer)(&text);
    cx.block.activity.changed = true;
    Ok(count)
}

fn allocate(cx: &mut Cx<'_>, _: usize, arguments: &[u64]) -> Result<u64> {
    let limit = cx.launch.kernel.program.device.heap_limit();
    let address = cx.memory().allocate(arguments[0], Origin::Heap, limit, JUNK).unwrap_or(0);
    match address {
        0 => cx.poll(),
        _ => cx.block.activity.changed = true,
    }
    Ok(address)
}

fn free(cx: &mut Cx<'_>, _: usize, arguments: &[u64]) -> Result<u64> {
    if arguments[0] != 0 {
        let freed = cx.memory().free(arguments[0], |origin| *origin == Origin::Heap);
        freed.map_err(|error| error!(IllegalAddress, "{}", error.message()))?;
        cx.forget_freed();
        cx.block.activity.changed = true;
    }
    Ok(0)
}

fn assertion_failed(cx: &mut Cx<'_>, lane: usize, arguments: &[u64]) -> Result<u64> {
    let mut reader = Reader(cx, lane);
    let mut text = |index: usize| match arguments[index] {
        0 => Ok(String::new()),
        address => {
            reader.string(address, 1 << 16).map(|b| String::from_utf8_lossy(&b).into_owned())
        }
    };
    let (message, file, line, function) = (text(0)?, text(1)?, arguments[2], text(3)?);
    bail!(AssertionFailed, "{file}:{line}: {function}: assertion `{message}` failed")
}
