//! Barriers, shared memory and warp operations, among code that diverges.
//!
//! Barriers cut a program into phases. In one phase threads use only their own cell of the tile, or
//! only read it, or only add to it, so no order of the threads changes the outcome.

use crate::loops::COUNT;
use crate::statement::Form;
use crate::types::{Type, U32, U64, USIZE};
use crate::{Choices, Generator, call};

/// The threads that are sure to be convergent at a point.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Convergence {
    #[default]
    None,
    Warp,
    Block,
}

/// What a thread may do with the tile in this phase.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Tile {
    #[default]
    Nothing,
    UseOwn,
    ReadAny,
    AddToAny,
}

pub const FORMS: Choices<Form> = &[
    (5, Generator::phase),
    (5, Generator::split_decision),
    (4, Generator::shuffle),
    (3, Generator::uniform_control),
    (1, Generator::tree),
    (2, Generator::collective_function),
];

impl Generator {
    /// The first statements of a program whose threads work together.
    pub fn begin_collective(&mut self) -> String {
        self.items.push("static TILE: Tile = Tile::UNINIT;\n".into());
        (self.scope.convergence, self.scope.tile) = (Convergence::Block, Tile::UseOwn);
        self.declare("me", USIZE, false);
        self.fuel += 10;
        "let me = thread_index();\nset(&TILE, me, h);\n".into()
    }

    pub fn tile_read(&mut self, ty: &Type, _depth: u32) -> Option<String> {
        let index = match self.scope.tile {
            _ if !ty.is_integer() => return None,
            Tile::UseOwn => "me".into(),
            Tile::ReadAny => self.index("THREADS"),
            Tile::Nothing | Tile::AddToAny => return None,
        };
        Some(format!("(get(&TILE, {index}) as {ty})"))
    }

    pub fn tile_write(&mut self) -> Option<String> {
        let (function, index) = match self.scope.tile {
            Tile::UseOwn => ("set", "me".into()),
            Tile::AddToAny => ("add", self.index("THREADS")),
            Tile::Nothing | Tile::ReadAny => return None,
        };
        Some(format!("{function}(&TILE, {index}, h ^ {});\n", self.expression(&U64, 1)))
    }

    /// Whether the block may go from the usual phase to another, and back.
    fn may_synchronise(&self) -> Option<()> {
        (self.scope.convergence == Convergence::Block).then_some(())
    }

    /// `first` and further statements, between two barriers.
    fn other_phase(&mut self, first: impl FnOnce(&mut Self) -> String) -> String {
        self.scoped(|this| {
            this.scope.convergence = Convergence::Warp;
            this.scope.tile = this.pick(&[Tile::ReadAny, Tile::ReadAny, Tile::AddToAny]);
            let first = first(this);
            let access = this.tile_write().unwrap_or_else(|| {
                format!("h = get(&TILE, {}).digest(h);\n", this.index("THREADS"))
            });
            let rest = this.statements();
            format!("barrier();\n{first}{access}{rest}barrier();\nh = get(&TILE, me).digest(h);\n")
        })
    }

    fn phase(&mut self) -> Option<String> {
        self.may_synchronise()?;
        Some(self.tile_write()? + &self.other_phase(|_| String::new()))
    }

    /// Decides something before a barrier and branches on it after, which tempts jump threading to
    /// give each arm a barrier of its own.
    fn split_decision(&mut self) -> Option<String> {
        self.may_synchronise()?;
        let condition = self.condition();
        let name = self.name("decided");
        let write = self.tile_write()?;
        let ty = self.number_type();
        let (taken, other, test) = self.pick(&[
            ("Some($T)", "None", "let Some(_) ="),
            ("true", "false", ""),
            ("1u32", "2", "1 =="),
        ]);
        let taken = self.fill(taken, &ty, 1);
        let before = match self.chance(70) {
            true => format!(
                "let {name} = if {condition} {{\n{write}{taken}\n}} else {{\n{other}\n}};\n"
            ),
            false => format!(
                "let same = {condition};\nif same {{\n{write}}}\nlet {name} = if same {{ {taken} }} else {{ {other} }};\n"
            ),
        };
        Some(before + &self.other_phase(|this| format!("if {test} {name} {}\n", this.block())))
    }

    fn shuffle(&mut self) -> Option<String> {
        let operation = self.pick(&[
            "shuffle($N, $N)",
            "shuffle_xor($T, 1 + $K as u32 % 31) as u32",
            "shuffle_down($N, 1 + $K as u32 % 31)",
            "shuffle_up($T, $N % 32) as u32",
            "ballot($B)",
        ]);
        let value = self.fill(operation, &U64, 1);
        Some(format!("let {} = {value};\n", self.bind(U32, false)))
    }

    /// A branch or a loop that is uniform across a block, or across a warp.
    fn uniform_control(&mut self) -> Option<String> {
        let n = format!("n[{}]", self.rng.usize(..4));
        self.scoped(|this| {
            let head = match this.rng.u32(..4) {
                0 => format!("if {n} & 1 == 0"),
                1 => {
                    this.scope.convergence = Convergence::Warp;
                    format!("if {} == {n} % 2", if this.has_warps { "me / 32" } else { "1" })
                }
                _ => {
                    this.repeat(COUNT)?;
                    format!("for {} in 0..{n}", this.bind(USIZE, false))
                }
            };
            this.scope.depth += 1;
            let first = this.phase().filter(|_| this.chance(70)).or_else(|| this.shuffle())?;
            Some(format!("{head} {{\n{first}{}}}\n", this.statements()))
        })
    }

    /// A reduction in which fewer threads work at each step.
    fn tree(&mut self) -> Option<String> {
        self.may_synchronise()?;
        let tree = "barrier();\nlet mut half = THREADS / 2;\nwhile half > 0 {\nif me < half {\n\
            set(&TILE, me, get(&TILE, me + half).digest(get(&TILE, me)));\n}\nbarrier();\n\
            half /= 2;\n}\nh = get(&TILE, 0).digest(h);\nbarrier();\n";
        Some(tree.into())
    }

    fn collective_function(&mut self) -> Option<String> {
        self.may_synchronise()?;
        let (name, inline) = (self.name("f"), self.pick(call::INLINE));
        let (body, _) = self.within_function(|this| {
            (this.scope.convergence, this.scope.tile) = (Convergence::Block, Tile::UseOwn);
            this.scope.depth += 1;
            this.declare("me", USIZE, false);
            this.choose(FORMS, |this, form| form(this)) + &this.observe_from(1)
        });
        self.items.push(format!(
            "{inline}fn {name}(mut h: u64, me: usize, n: [usize; 4]) -> u64 {{\n{body}h\n}}\n"
        ));
        Some(format!("h = {name}(h, me, n);\n").repeat(self.rng.usize(1..=2)))
    }
}
