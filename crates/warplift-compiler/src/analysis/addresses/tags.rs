//! Finds the values of a parameter's tags with which a kernel can't get to an instruction.

use std::collections::HashMap;

use warplift_abi::image::Tag;

use super::loads::{Loads, Source};
use crate::analysis::flow::Flow;
use crate::llvm::{Block, Kind, Opcode, Relation, Value};

/// Only this many of the nearest tests are kept, which is as deep as enums are likely to nest.
const MOST_TAGS: usize = 4;
/// The longest expression of a tag that is evaluated.
const DEEPEST: u32 = 12;

pub struct Tags {
    loads: Loads,
    flows: HashMap<Value, Flow>,
    by_block: HashMap<Block, Vec<Tag>>,
}

impl Tags {
    pub fn new(loads: Loads) -> Self {
        Self { loads, flows: HashMap::new(), by_block: HashMap::new() }
    }

    /// Those that keep an instruction from using a value.
    pub fn of_use(&mut self, user: Value, value: Value) -> Vec<Tag> {
        if user.kind() != Kind::Instruction {
            return Vec::new();
        }
        let mut places = [user.block()].to_vec();
        let mut own = None;
        if user.opcode() == Opcode::Phi {
            let incoming = user.incoming().into_iter().filter(|(from, _)| *from == value);
            places = incoming.map(|(_, from)| from).collect();
            own = self.of_edge(places[0], user.block());
        } else if user.opcode() == Opcode::Select && user.operand(1) != user.operand(2) {
            let picks = u64::from(user.operand(1) == value);
            own = self.tag(user.operand(0), |outcome| outcome != picks);
        }
        let [place] = places[..] else { return Vec::new() };
        own.into_iter().chain(self.of_block(place)).take(MOST_TAGS).collect()
    }

    fn of_block(&mut self, block: Block) -> Vec<Tag> {
        let function = block.function();
        self.flows.entry(function).or_insert_with(|| Flow::new(function));
        let flow = &self.flows[&function];
        let dominators = std::iter::successors(Some(block), |&block| flow.dominator(block));
        let unknown: Vec<_> =
            dominators.take_while(|block| !self.by_block.contains_key(block)).collect();
        for &block in unknown.iter().rev() {
            let dominator = flow.dominator(block);
            let is_only_way =
                |&from: &Block| flow.predecessors(block).iter().all(|&other| other == from);
            let own = dominator.filter(is_only_way).and_then(|from| self.of_edge(from, block));
            let earlier = dominator.into_iter().flat_map(|from| self.by_block[&from].clone());
            let tags = own.into_iter().chain(earlier).take(MOST_TAGS).collect();
            self.by_block.insert(block, tags);
        }
        self.by_block[&block].clone()
    }

    fn of_edge(&self, from: Block, to: Block) -> Option<Tag> {
        if let Some((condition, [then, otherwise])) = from.choice() {
            return self
                .tag(condition, |outcome| to != if outcome == 0 { otherwise } else { then });
        }
        let switch = Some(from.terminator()).filter(|last| last.opcode() == Opcode::Switch)?;
        let cases = switch.cases();
        let default = from.successors().next()?;
        self.tag(switch.operand(0), |outcome| {
            let case = cases.iter().find(|(case, _)| number(*case) == Some(outcome));
            to != case.map_or(default, |&(_, block)| block)
        })
    }

    /// If a condition depends on one tag alone, the small values of it whose outcome `is_elsewhere`.
    fn tag(&self, condition: Value, is_elsewhere: impl Fn(u64) -> bool) -> Option<Tag> {
        let mut place = None;
        let mut values = Vec::new();
        for value in 0..=u8::MAX {
            let outcome = self.evaluate(condition, value.into(), &mut place, DEEPEST)?;
            values.extend(is_elsewhere(outcome).then_some(value));
        }
        let (offset, size) = place.filter(|_| !values.is_empty())?;
        Some(Tag { offset, size, values })
    }

    /// A value, if the only load that it depends on gives `tag`. That load's offset and size go in `place`.
    fn evaluate(
        &self,
        value: Value,
        tag: u64,
        place: &mut Option<(u32, u8)>,
        depth: u32,
    ) -> Option<u64> {
        let bits = width(value)?;
        if value.kind() == Kind::Parameter || value.opcode() == Opcode::Load {
            return match self.loads.of(value)? {
                Source::Value(same) => self.evaluate(same, tag, place, depth.checked_sub(1)?),
                Source::Parameter(offset) => {
                    let own = (offset.try_into().ok()?, self.loads.layout.size(value.ty()) as u8);
                    (*place.get_or_insert(own) == own).then_some(tag)
                }
            };
        }
        if value.kind() != Kind::Instruction {
            return number(value);
        }
        let mut operand =
            |index| self.evaluate(value.operand(index), tag, place, depth.checked_sub(1)?);
        let result = match value.opcode() {
            Opcode::Trunc | Opcode::ZExt | Opcode::Freeze | Opcode::PtrToInt => operand(0)?,
            Opcode::Add => operand(0)?.wrapping_add(operand(1)?),
            Opcode::And => operand(0)? & operand(1)?,
            Opcode::Or => operand(0)? | operand(1)?,
            Opcode::Xor => operand(0)? ^ operand(1)?,
            Opcode::Select => [operand(2)?, operand(1)?][operand(0)? as usize],
            Opcode::ICmp => {
                let predicate = value.predicate();
                let sign = u64::from(predicate.signed) << (width(value.operand(0))? - 1);
                let order = (operand(0)? ^ sign).cmp(&(operand(1)? ^ sign));
                u64::from(match predicate.relation {
                    Relation::Equal => order.is_eq(),
                    Relation::Unequal => order.is_ne(),
                    Relation::Greater => order.is_gt(),
                    Relation::AtLeast => order.is_ge(),
                    Relation::Less => order.is_lt(),
                    Relation::AtMost => order.is_le(),
                })
            }
            _ => return None,
        };
        Some(result & u64::MAX >> (64 - bits))
    }
}

fn width(value: Value) -> Option<u32> {
    if value.ty().is_pointer() { Some(64) } else { value.bits().filter(|&bits| bits <= 64) }
}

/// An integer constant or a null pointer, as unsigned.
fn number(constant: Value) -> Option<u64> {
    let number = constant.as_int().or((constant == constant.ty().zero()).then_some(0))?;
    Some(number as u64 & u64::MAX >> (64 - width(constant)?))
}
