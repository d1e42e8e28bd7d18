//! The instruction set: one file for each family, and the table from names to families.
//!
//! A family's function takes the modifiers that it implements and emits ops. To add an instruction,
//! write such a function and name it in [`decode`].

mod approximate;
mod async_copy;
mod async_store;
mod atomic;
mod availability;
mod bits;
mod bulk;
mod cluster;
mod compare;
mod control;
mod convert;
mod float;
mod hints;
mod integer;
mod matrix;
mod mbarrier;
mod movement;
mod multimem;
mod printf;
mod rule;
mod service;
mod special;
mod sync;
mod tile;
mod transfer;
mod warp;

pub(crate) use atomic::Reduction;
pub(crate) use availability::check_availability;
pub(crate) use bits::negate;
pub(crate) use control::end_function;
pub(crate) use convert::resize;
pub(crate) use movement::{copy, displace};
pub(crate) use service::external;
pub(crate) use special::special;
pub(crate) use transfer::{load_span, read as read_element, write as write_element};

use crate::decode::Decoder;
use crate::error::{Result, bail};

pub(crate) fn decode(d: &mut Decoder<'_>) -> Result<()> {
    let is_float = d.peek_type().is_some_and(|ty| float::BASIC_TYPES.contains(&ty));
    let is_approximate = matches!(d.name, "div" | "rcp" | "sqrt") && d.has(&["approx", "full"]);
    match d.name {
        _ if is_approximate => approximate::decode(d),
        "rsqrt" | "sin" | "cos" | "lg2" | "ex2" | "tanh" => approximate::decode(d),
        "add" | "sub" | "mul" | "mad" | "fma" | "div" | "rcp" | "sqrt" if is_float => {
            float::arithmetic(d)
        }
        "min" | "max" if is_float => float::extreme(d),
        "abs" | "neg" | "copysign" if is_float => float::sign(d),

        "add" | "sub" | "mad" if d.has(&["cc"]) => integer::carrying(d),
        "addc" | "subc" | "madc" => integer::carrying(d),
        "add" | "sub" | "div" | "rem" | "min" | "max" => integer::binary(d),
        "abs" | "neg" => integer::unary(d),
        "mul" | "mad" => integer::multiply(d),
        "mul24" | "mad24" => integer::multiply_24(d),
        "sad" => integer::absolute_difference(d),
        "dp4a" | "dp2a" => integer::dot_product(d),

        "and" | "or" | "xor" | "not" => bits::logic(d),
        "lop3" => bits::look_up(d),
        "shl" | "shr" => bits::shift(d),
        "shf" => bits::funnel(d),
        "popc" | "clz" | "brev" | "bfind" | "cnot" => bits::count(d),
        "bfe" | "bfi" | "bmsk" | "szext" | "fns" => bits::field(d),
        "prmt" => bits::permute(d),

        "setp" => compare::set_predicate(d),
        "set" => compare::set(d),
        "selp" | "slct" => compare::select(d),
        "testp" => compare::test(d),
        "cvt" => convert::decode(d),

        "mov" => movement::mov(d),
        "cvta" => movement::convert_address(d),
        "isspacep" => movement::is_in_space(d),
        "ld" | "ldu" => transfer::load(d),
        "st" | "red" if d.has(&["async"]) => async_store::decode(d),
        "st" => transfer::store(d),
        "atom" | "red" => atomic::decode(d),
        "multimem" => multimem::decode(d),

        "prefetch" | "prefetchu" => hints::prefetch(d),
        "createpolicy" => hints::create_policy(d),
        "applypriority" => hints::apply_priority(d),
        "discard" => hints::discard(d),
        "griddepcontrol" => hints::dependent_launch(d),
        "pmevent" => hints::profiler_event(d),

        "bra" => control::branch(d),
        "brx" => control::branch_by_index(d),
        "call" => control::call(d),
        "ret" | "exit" | "trap" => control::leave(d),
        "alloca" | "stacksave" | "stackrestore" => control::stack(d),

        "bar" if d.has(&["warp"]) => warp::synchronise(d),
        "barrier" if d.has(&["cluster"]) => cluster::barrier(d),
        "bar" | "barrier" => sync::barrier(d),
        "fence" | "membar" => sync::fence(d),
        "nanosleep" => sync::sleep(d),
        "shfl" => warp::shuffle(d),
        "vote" => warp::vote(d),
        "match" => warp::find_matches(d),
        "redux" => warp::reduce(d),
        "elect" => warp::elect(d),
        "activemask" => warp::active_mask(d),

        "cp" => async_copy::decode(d),
        "mbarrier" => mbarrier::decode(d),
        "mapa" | "getctarank" => cluster::address(d),

        "ldmatrix" | "stmatrix" => matrix::tiles::transfer(d),
        "movmatrix" => matrix::tiles::transpose(d),
        "wmma" if d.has(&["load", "store"]) => matrix::warp::transfer(d),
        "mma" | "wmma" => matrix::warp::product(d),
        "wgmma" => matrix::warp_group::decode(d),
        "setmaxnreg" => matrix::warp_group::limit_registers(d),
        _ => bail!(Unsupported, "the instruction is not known"),
    }
}
